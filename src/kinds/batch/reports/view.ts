import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { RunEvent } from '../../../engine/events.ts';
import { formatTaskLabel } from '../../../engine/explain.ts';
import type { Language } from '../../../engine/explain-messages.ts';
import { listJustFailedTasks } from '../../../engine/reducers/provider-errors.ts';
import { findTask } from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { abbreviateCommit, pluralize } from '../../../lib/text.ts';
import type { LogEntry } from '../../../runtime/reports/log-entry.ts';
import type { RunView } from '../../../runtime/reports/views.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { GRAVEYARD_FILE, getBatchSpec, HANDOFF_FILE } from '../files.ts';
import { formatVote } from '../model/item.ts';
import { getBatchState, type ItemTask, isInGraveyard, isItem, isItemDeferred } from '../model/state.ts';
import { getRoundCounts, getTotalCounts } from './counts.ts';
import { BATCH_MESSAGES } from './messages.ts';

export const batchView: RunView = {
  hasOwnChecks: (spec) => getBatchSpec({ spec }).gate.commands.length > 0,

  getStartFields(spec) {
    const { queues, size, target, gate, panel, finalize, push } = getBatchSpec({ spec });
    const totalShare = queues.reduce((sum, { share }) => sum + share, 0);
    const { min, max } = gate.lines;
    return [
      [
        'Queues',
        ...queues.map(
          ({ name, share, stages, output }) =>
            `${name}, ${Math.round((100 * share) / totalShare)}%: ${stages.map((stage) => stage.name).join(' → ')} → ${output}`,
        ),
      ],
      ['Rounds', `${pluralize(size, 'item')} each${target ? `, up to a count of ${target}` : ''}`],
      [
        'Gate',
        (min ?? max) === undefined ? '' : `${min ?? 0} to ${max ?? 'any number of'} lines`,
        gate.forbidden.length > 0 ? pluralize(gate.forbidden.length, 'forbidden term') : '',
        ...gate.commands,
      ],
      ['Panel', panel.map(({ role }) => role).join(', ') || 'none, so nobody reviews an item'],
      ['Finalize', ...finalize.commands],
      ['Push', push ? `to ${push.branch ?? spec.repos[0].branch} on ${push.remote}, after each round` : ''],
    ];
  },

  formatHeadline: (state) => (getBatchState(state).round > 0 ? `round ${getBatchState(state).round}` : ''),

  getStatusFields(record) {
    const { state } = record;
    const { rounds, landed, graveyard, sitting_out, waiting, skipped, count, target } = getTotalCounts(record);
    const items = [
      `${pluralize(rounds, 'round')}: ${landed} landed, ${graveyard} in the graveyard`,
      sitting_out > 0 && `${sitting_out} sitting out`,
    ];
    const queues = [`${waiting} to do`, skipped > 0 && `${skipped} skipped, as their output exists`];
    return [
      ['Stopped', (state.ended === 'completed' && getBatchState(state).stop?.note) || ''],
      ['Batch', items.filter(Boolean).join(', ')],
      ['Queues', getBatchState(state).stop ? queues.filter(Boolean).join(', ') : ''],
      ['Count', target ? `${count} of ${target}` : ''],
      ['Graveyard', getPathIfExists(record, GRAVEYARD_FILE) ?? ''],
      ['Handoff', getPathIfExists(record, HANDOFF_FILE) ?? ''],
    ];
  },

  getJsonFields(record) {
    const { stop, pushed = null } = getBatchState(record.state);
    const files = {
      graveyard_file: getPathIfExists(record, GRAVEYARD_FILE),
      handoff_file: getPathIfExists(record, HANDOFF_FILE),
    };
    return {
      batch: { ...getTotalCounts(record), pushed, stop: stop?.why ?? null, note: stop?.note ?? null, ...files },
    };
  },

  createLogEntries: createBatchLogEntries,
};

const getPathIfExists = ({ paths }: RunRecord, name: string): string | null =>
  existsSync(join(paths.record, name)) ? join(paths.record, name) : null;

/** Only rounds and errors have a `topic`, which sends a chat message: there may be thousands of items. */
function createBatchLogEntries(
  { state, history }: RunRecord,
  event: RunEvent,
  language: Language,
): LogEntry[] | undefined {
  const messages = BATCH_MESSAGES[language];
  const { round, buildFailure } = getBatchState(state);
  if (event.type === 'phase_finished') {
    const { landed, graveyard, sitting_out } = getRoundCounts(state);
    return [{ topic: 'phase', level: 'good', text: messages.roundFinished(round, landed, graveyard, sitting_out) }];
  }
  const failedItems = listJustFailedTasks(state).filter(isItem).filter(isInGraveyard);
  if (event.type === 'deferral_ended' && failedItems.length > 0) return failedItems.map(createGraveyardEntry);
  const step = event.type === 'step_finished' && history.steps.get(event.key)?.step;
  if (!step) return undefined;
  const { draw, result, note = '', commit } = event.outcome;
  if (draw) return [{ level: 'info', text: draw.stop ? note : messages.roundStarted(round, draw.items.length) }];
  if (step.kind === 'finalize' && result === 'failed')
    return [{ topic: 'trouble', level: 'bad', text: messages.buildFailed(buildFailure ?? note) }];
  if (step.kind === 'finalize' && commit) return [{ level: 'good', text: `Finalized as ${abbreviateCommit(commit)}` }];
  if (step.kind === 'push')
    return [result === 'done' ? { level: 'good', text: 'Pushed' } : { level: 'warn', text: note }];
  return step.kind === 'merge'
    ? createMergeLogEntries(state, event.outcome)
    : createItemLogEntries(state, step, event.outcome);
}

function createItemLogEntries(state: RunState, step: Step, { result, note, score }: Outcome): LogEntry[] | undefined {
  const task = findTask(state, step.task);
  if (!task || !isItem(task)) return undefined;
  const vote = score === undefined ? undefined : task.panel?.votes.at(-1);
  const voteEntries: LogEntry[] = vote
    ? [{ level: 'detail', text: `${task.id}: ${formatVote(vote)}${note ? `: ${note}` : ''}` }]
    : [];
  if (task.next === 'failed') return [...voteEntries, createGraveyardEntry(task)];
  if (vote && task.next === 'execute')
    return [...voteEntries, { level: 'warn', text: `${task.id} goes to the refiner` }];
  if (result === 'rework' && !vote) return [{ level: 'warn', text: `${task.id} did not pass the gate: ${note}` }];
  return vote && voteEntries;
}

const createGraveyardEntry = ({ id, item, reason }: ItemTask): LogEntry => ({
  level: 'bad',
  text: `${id} goes to the graveyard (${item.failedStage}): ${reason?.note}`,
});

function createMergeLogEntries(state: RunState, { landed = [], returned = [] }: Outcome): LogEntry[] | undefined {
  const describeRejection = (id: string) => {
    const task = findTask(state, id);
    if (!task?.item) return 'goes back';
    return isItemDeferred(task) ? 'sits out the next round' : 'goes to the graveyard';
  };
  if (returned.length === 0) return undefined;
  return [
    ...landed.map(
      ({ task, commit }): LogEntry => ({
        level: 'good',
        text: `${formatTaskLabel(task)} landed as ${abbreviateCommit(commit)}`,
      }),
    ),
    ...returned.map(
      ({ task, note }): LogEntry => ({
        level: 'warn',
        text: `${formatTaskLabel(task)} ${describeRejection(task)}: ${note}`,
      }),
    ),
  ];
}
