import type { RunEvent } from '../../../engine/events.ts';
import type { Language } from '../../../engine/explain-messages.ts';
import { formatTruncatedList, pluralize } from '../../../lib/text.ts';
import { createLogEntry, type LogEntry } from '../../../runtime/reports/log-entry.ts';
import type { Field, RunView } from '../../../runtime/reports/views.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import type { LoopSpec, Todo } from '../model/spec.ts';
import { findTaskProgress, getRoundNumber } from '../model/state.ts';
import { LOOP_MESSAGES } from './messages.ts';
import { getProgressPath, getTodoResult } from './progress.ts';

const MAX_LISTED_TODOS = 20;

export const loopView: RunView = {
  getStartFields({ loop }) {
    const formatTodo = ({ name, type, rounds }: Todo) => `${name} (${type}), up to ${pluralize(rounds, 'round')}`;
    return listLoopFields(loop, formatTodo);
  },

  formatHeadline(state) {
    const progress = state.active.map((id) => findTaskProgress(state, id)).find(Boolean);
    return progress ? `round ${getRoundNumber(progress)} of ${progress.lastRound}` : '';
  },

  getStatusFields: (record) =>
    listLoopFields(record.spec.loop, (todo) => {
      const { name, state, round } = getTodoResult(record.state, todo);
      return `${name}: ${state}${round > 0 ? ` in round ${round}` : ''}`;
    }),

  getJsonFields({ spec: { loop }, state: runState }) {
    const results = (loop?.todos ?? []).map((todo) => getTodoResult(runState, todo));
    const { state, round, task_dir } = (!loop?.todosFile && results[0]) || {};
    return { outcome: state, round, task_dir, results };
  },

  createLogEntries: createLoopLogEntries,
  showsAgentActivity: true,
};

function listLoopFields(loop: LoopSpec | undefined, formatTodo: (todo: Todo) => string): Field[] {
  const { todos = [], todosFile } = loop ?? {};
  return [
    ['Loop', ...formatTruncatedList(todos, MAX_LISTED_TODOS, formatTodo, (count) => `and ${count} more`)],
    todosFile ? ['Progress', getProgressPath(todosFile)] : ['Directory', ...todos.map(({ dir }) => dir)],
  ];
}

function createLoopLogEntries(record: RunRecord, event: RunEvent, language: Language): LogEntry[] | undefined {
  const { state, history } = record;
  const step =
    event.type === 'step_started' ? event.step : 'key' in event ? history.steps.get(event.key)?.step : undefined;
  if (event.type === 'step_finished' && step?.kind === 'baseline' && event.outcome.loop?.command && !state.hold)
    return [
      { level: 'warn', text: `\`${event.outcome.loop.command}\` fails on the base. The loop has to make it pass.` },
    ];
  const progress = findTaskProgress(state, step?.task);
  if (!step || !progress) return undefined;
  const createEntry = (level: LogEntry['level'], text: string, detail?: string) =>
    createLogEntry(level, `${progress.name}: ${text}`, detail);
  if (event.type === 'step_started') {
    const roundLabel = `round ${getRoundNumber(progress)} of ${progress.lastRound}`;
    const author = step.agent?.name ?? 'a person';
    return step.kind === 'execute' ? [createEntry('info', `${roundLabel}, implemented by ${author}`)] : undefined;
  }

  const round = progress.rounds.findLast(({ implement, verify, check }) =>
    [implement, verify, check].includes(step.key),
  );
  if (!round || event.type !== 'step_finished') return undefined;
  const { result, note } = event.outcome;
  const { work, checks = [] } = record.readReport(step.key) ?? {};
  const entries: LogEntry[] = [];
  if (step.kind === 'execute') {
    entries.push(
      createEntry('info', `implement changed ${round.changed ? 'files' : 'nothing'}`, note ?? work?.summary),
    );
  } else if (step.kind === 'check') {
    for (const { command, exit } of checks) {
      const status = exit === 0 ? 'passed' : `failed (${LOOP_MESSAGES.en.exited(exit)})`;
      entries.push(createEntry(exit === 0 ? 'good' : 'warn', `verify \`${command}\` ${status}`));
    }
  } else {
    const verdict = result === 'failed' ? 'none' : result;
    entries.push(createEntry(result === 'approve' ? 'good' : 'warn', `check verdict: ${verdict}`, note));
  }
  if (!round.isFinished || !round.failedAt) return entries;
  const text = LOOP_MESSAGES[language].roundFailed(progress.name, round.number, round.failedAt);
  return [...entries, { topic: 'rework', level: 'warn', text }];
}
