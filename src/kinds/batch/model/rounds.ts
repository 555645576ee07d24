import { compactPhases, compactTask, removeTaskFromPhase } from '../../../engine/reducers/compact.ts';
import { addMergeTask } from '../../../engine/reducers/merge-task.ts';
import { createTask, transitionTask } from '../../../engine/reducers/task.ts';
import {
  computeBackoffMs,
  findCurrentPhase,
  findTask,
  getOnlyRepo,
  getTask,
  isTaskFinished,
} from '../../../engine/selectors.ts';
import type { RunState } from '../../../engine/state.ts';
import type { Outcome, Step } from '../../../engine/steps.ts';
import { patch } from '../../../lib/patch.ts';
import { abbreviateCommit } from '../../../lib/text.ts';
import type { RoundSelection } from './spec.ts';
import { countItems, formatRoundId, getBatchPolicy, getBatchState, getItemTasks, isItem } from './state.ts';
import { stopBatch } from './stop-conditions.ts';

const MAX_PUSH_ATTEMPTS = 5;
/** The state retains at least `rounds` rounds, and more while they total at most `items` items. */
const RETENTION_LIMITS = { rounds: 3, items: 100 };

export function applyDrawResult(state: RunState, step: Step, { draw, note = '' }: Outcome): void {
  if (!draw) {
    state.hold = { code: 'trouble', note, step: step.key };
    return;
  }
  const batch = patch(getBatchState(state), { credits: draw.credits, census: draw.census });
  if (draw.stop) {
    stopBatch(state, draw.stop, note);
    return;
  }
  batch.round += 1;
  batch.next = 'items';
  batch.hasForbiddenTerm = false;
  const tasks = draw.items.map((item) => addItemTask(state, step, item));
  const id = formatRoundId(batch.round);
  state.phases.push({ id, title: id, plan: step.key, tasks, finished: false, seq: state.seq });
  state.backlog = tasks.filter((taskId) => !isTaskFinished(getTask(state, taskId)));
  compactPhases(state, RETENTION_LIMITS, (task) => !isItem(task) || task.item.isResultPersisted === true);
}

function addItemTask(
  state: RunState,
  step: Step,
  { id, title, queue, carried }: RoundSelection['items'][number],
): string {
  const { round } = getBatchState(state);
  const phase = formatRoundId(round);
  const previousTask = findTask(state, id);
  // Step keys must be unique, and a compacted round may have used this slug. `seq` bounds its step count.
  const stepCount = state.compacted?.before ? state.seq : (previousTask?.stepCount ?? 0);
  if (previousTask) (carried ? removeTaskFromPhase : compactTask)(state, previousTask);
  if (previousTask?.item && carried) {
    const { commit, conflicted } = carried;
    const item = { ...previousTask.item, round, isPassed: previousTask.item.isPassed && !conflicted };
    const changes = { phase, item, base: getOnlyRepo(state).tip, commit, conflicted: conflicted ? commit : undefined };
    // An item that was cancelled during the `draw` step stays cancelled.
    if (isTaskFinished(previousTask)) previousTask.phase = phase;
    else transitionTask(previousTask, conflicted ? 'execute' : 'check', changes);
    return id;
  }
  state.tasks[id] = createTask({
    id,
    phase,
    title,
    repo: step.repo,
    kind: 'code',
    needs: [],
    scopes: [],
    hasOwnChecks: getBatchPolicy(state).hasCommands,
    stepCount,
    item: { queue, round, outputs: {}, refinements: 0 },
  });
  return id;
}

export function applyFinalizeResult(state: RunState, { result, commit, note = '' }: Outcome): void {
  const [batch, repo] = [getBatchState(state), getOnlyRepo(state)];
  batch.buildFailure = result === 'done' ? undefined : note;
  if (result === 'done') {
    repo.tip = commit ?? repo.tip;
    repo.needsRecheck = false;
    repo.hasFailingChecks = false;
  }
  // A failed build is not pushed.
  batch.next = result === 'done' && getBatchPolicy(state).pushes ? 'push' : 'checkpoint';
}

/** New remote commits go through the merge queue, and the round is then finalized again. */
export function applyPushResult(state: RunState, step: Step, { result, commit: head, note }: Outcome): void {
  const batch = getBatchState(state);
  if (result === 'done') {
    batch.next = 'checkpoint';
    batch.pushed = step.tips[step.repo];
    batch.pushAttemptCount = 0;
  } else if (++batch.pushAttemptCount > MAX_PUSH_ATTEMPTS) {
    batch.pushAttemptCount = 0;
    state.hold = { code: 'trouble', note, step: step.key };
  } else if (head) {
    addMergeTask(state, step.repo, head, { title: `Merge the remote at ${abbreviateCommit(head)}`, isRemote: true });
    batch.next = 'finalize';
  } else {
    batch.nextPushAt = state.updatedAt + computeBackoffMs(batch.pushAttemptCount, 500, 60_000);
  }
}

/** Also called with no open round, after a resumed batch has been finalized. */
export function finishRound(state: RunState): void {
  const batch = getBatchState(state);
  const { consecutiveFailureCounts } = batch;
  consecutiveFailureCounts.builds = batch.buildFailure === undefined ? 0 : consecutiveFailureCounts.builds + 1;
  batch.next = 'draw';
  const round = findCurrentPhase(state);
  if (!round) return;
  round.finished = true;
  const { landed, graveyard } = countItems(getItemTasks(state, round.tasks));
  consecutiveFailureCounts.forbidden = batch.hasForbiddenTerm ? consecutiveFailureCounts.forbidden + 1 : 0;
  consecutiveFailureCounts.graveyard = landed > 0 ? 0 : consecutiveFailureCounts.graveyard + graveyard;
}
