import type { Language } from '../../../engine/explain-messages.ts';
import { MAX_PANEL_ROWS, type Panel, type PanelRow } from '../../../runtime/reports/panels.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { listGoalMetrics } from '../model/metrics.ts';
import { getTrialsState } from '../model/state.ts';
import { renderChart } from './chart.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import { findTrialVerdict, formatMetric, formatTrialStatus, getComparison } from './selectors.ts';

const TONES_BY_VERDICT: Record<string, PanelRow['tone']> = { merge: 'good', reject: 'bad' };

export function listTrialsPanels({ state }: RunRecord, language: Language): Panel[] {
  const { label } = TRIALS_MESSAGES[language];
  const { goal, trials } = getTrialsState(state);
  const metrics = listGoalMetrics(goal);
  const rows = trials.slice(-MAX_PANEL_ROWS).map((trial): PanelRow => {
    const { verdict, reason = '' } = findTrialVerdict(state, trial, language) ?? {};
    return {
      task: trial.id,
      tone: verdict ? (TONES_BY_VERDICT[verdict] ?? 'neutral') : 'active',
      cells: [
        trial.id,
        trial.hypothesis,
        ...metrics.map((metric) => formatMetric(getComparison(state, trial), metric).replace(' ', '\u00a0')),
        reason,
        formatTrialStatus(state, trial, language),
      ],
    };
  });
  const columns = [label.trial, label.hypothesis, ...metrics, label.verdict, label.status];
  const svg = renderChart(state, language);
  return [
    { type: 'table', title: label.trials, columns, rows },
    ...(svg ? [{ type: 'chart' as const, title: label.chart, svg }] : []),
  ];
}
