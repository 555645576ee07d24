import type { Language } from '../../../engine/explain-messages.ts';
import { MAX_PANEL_ROWS, type Panel, type PanelRow } from '../../../runtime/reports/panels.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { LOOP_MESSAGES } from './messages.ts';

const LABELS = {
  en: { title: 'Rounds', task: 'Task', round: 'Round', running: 'running', stopped: 'stopped' },
  zh: { title: '轮次', task: '任务', round: '轮次', running: '进行中', stopped: '已停止' },
};

export function listLoopPanels(record: RunRecord, language: Language): Panel[] {
  const { state } = record;
  const [labels, messages] = [LABELS[language], LOOP_MESSAGES[language]];
  const rounds = (state.loop?.taskProgress ?? []).flatMap(({ name, lastRound, rounds }) =>
    rounds.map((round) => ({ name, lastRound, ...round })),
  );
  const rows = rounds.slice(-MAX_PANEL_ROWS).map((round): PanelRow => {
    const { name, number, lastRound, implement, check, failedAt, isFinished } = round;
    const [tone, result]: [PanelRow['tone'], string] = failedAt
      ? ['bad', messages.failedAt(failedAt)]
      : isFinished
        ? ['good', messages.passed]
        : state.ended
          ? ['neutral', labels.stopped]
          : ['active', labels.running];
    const { summary, findings } = record.readReport(check)?.verdict ?? {};
    const summaries = [record.readReport(implement)?.work?.summary, findings?.join(' ') || summary];
    return {
      task: name,
      tone,
      cells: [name, `${number} / ${lastRound}`, ...summaries.map((text) => text ?? ''), result],
    };
  });
  const columns = [labels.task, labels.round, messages.implement, messages.check, messages.result];
  return [{ type: 'table', title: labels.title, columns, rows }];
}
