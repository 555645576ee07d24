import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { CheckResult, StepReport } from '../../../engine/step-report.ts';
import { toTitle } from '../../../lib/text.ts';
import { rebaseChange } from '../../../platform/git/rebase.ts';
import type { StepContext, StepHandler } from '../../../runtime/steps/context.ts';
import { haveAllPassed, runCommands } from '../../../runtime/steps/shell.ts';
import { formatCheckFailure } from '../../../runtime/steps/verify.ts';
import { getBatchSpec, getStopSignalPath, HANDOFF_FILE, readQueueItem, saveRoundItems } from '../files.ts';
import { STOP_MESSAGES } from '../model/messages.ts';
import type { QueueItem, RoundSelection, StopCause } from '../model/spec.ts';
import { formatRoundId, getBatchState, type ItemTask, isItemDeferred, listRecentItems } from '../model/state.ts';
import { findStopCause, isBelowMinQueue } from '../model/stop-conditions.ts';
import { appendItemResults } from './item-results.ts';
import { type QueueScan, scanQueues, selectItems } from './queue-scan.ts';

/** Selects the next round's items, or stops the batch. */
export const runDrawStep: StepHandler = async (context) => {
  const { record } = context;
  const [spec, batch] = [getBatchSpec(record), getBatchState(record.state)];
  const scanCurrentQueues = () => scanQueues(spec, context.getClone(), context.tip, record.paths.record);

  const deferredTasks = listRecentItems(record.state).filter(isItemDeferred);
  // The user may have cancelled a deferred item since the round ended.
  await appendItemResults(context);
  let scan = await scanCurrentQueues();
  const cause = findStopCause(batch, spec, scan.census, existsSync(getStopSignalPath(spec)));
  const checks = !cause && isBelowMinQueue(spec, scan.census) ? await runRefillCommands(context) : [];
  if (checks.length > 0) scan = await scanCurrentQueues();
  if (cause || isBelowMinQueue(spec, scan.census)) return createStopReport(context, cause ?? 'queues', scan, checks);
  return { checks, outcome: { result: 'done', draw: await selectRoundItems(context, scan, deferredTasks) } };
};

function runRefillCommands(context: StepContext): Promise<CheckResult[]> {
  const { refill: commands, file, queues } = getBatchSpec(context.record);
  const location = { cwd: dirname(file), write: queues.map((queue) => dirname(queue.file)) };
  return runCommands(
    context,
    'refill',
    commands.map((text) => ({ text, location })),
  );
}

function createStopReport(
  { record }: StepContext,
  stop: StopCause,
  { census }: QueueScan,
  checks: CheckResult[],
): StepReport {
  const { credits, buildFailure } = getBatchState(record.state);
  const messages = STOP_MESSAGES[record.spec.config.language];
  const note = [
    messages[stop](getBatchSpec(record), census),
    !haveAllPassed(checks) && messages.refillFailed(formatCheckFailure(checks)),
    buildFailure !== undefined && messages.buildFailed(buildFailure),
  ];
  const draw = { items: [], credits, census, stop };
  return { checks, outcome: { result: 'done', note: note.filter(Boolean).join(' '), draw } };
}

async function selectRoundItems(
  context: StepContext,
  scan: QueueScan,
  deferredTasks: ItemTask[],
): Promise<RoundSelection> {
  const { record } = context;
  const { size, target = Infinity } = getBatchSpec(record);
  const { round, credits: previousCredits } = getBatchState(record.state);
  const capacity = Math.min(size, target - scan.census.count);
  const credits = { ...previousCredits };

  const deferredItems = new Map(deferredTasks.map((task) => [task, readQueueItem(record, task)]));
  const eligibleTasks = deferredTasks.filter(({ item }) => item.round < round).slice(0, capacity);
  const newItems = selectItems(scan, capacity - eligibleTasks.length, credits, [...deferredItems.values()]);
  // If no other item is available, deferred items do not skip a round.
  const resumedTasks = eligibleTasks.length + newItems.length > 0 ? eligibleTasks : deferredTasks.slice(0, capacity);

  // Page updates are debounced, and a stale handoff file would signal that the batch has stopped.
  rmSync(join(record.paths.record, HANDOFF_FILE), { force: true });
  await saveRoundItems(record, formatRoundId(round + 1), [
    ...resumedTasks.flatMap((task) => deferredItems.get(task) ?? []),
    ...newItems,
  ]);
  const items: RoundSelection['items'] = [];
  for (const task of resumedTasks) items.push(await rebaseDeferredItem(context, task));
  return { items: [...items, ...newItems.map(createItemOutline)], credits, census: scan.census };
}

async function rebaseDeferredItem(context: StepContext, { id, title, item, commit = '' }: ItemTask) {
  const change = { commit, message: 'Work so far' };
  const { conflicts, ...carried } = await rebaseChange(context.getClone(), context.tip, change, context.startedAt);
  return { id, title, queue: item.queue, carried };
}

const createItemOutline = ({ slug, queue, fields, output }: QueueItem) => ({
  id: slug,
  queue,
  title: toTitle(fields.title || output),
});
