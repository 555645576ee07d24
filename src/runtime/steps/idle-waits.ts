// Each wait ends in a paid call. Detects an agent that keeps asking for waits which change nothing.
import type { StepRecord } from '../../engine/history.ts';
import { getTask } from '../../engine/selectors.ts';
import type { Outcome } from '../../engine/steps.ts';
import { getModifiedTime, listFilesRecursively } from '../../platform/fs/files.ts';
import { listChanges } from '../../platform/git/diff.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { getResultsDirectory } from '../prompts/task.ts';
import type { StepContext } from './context.ts';

const MAX_IDLE_WAITS = 3;
/** The limit for `wait.until` and `wait.time`, which applies even if the agent changes files. */
const MAX_SHORT_WAITS = 6;
/** A wait of at least this duration is not counted as short. */
const MIN_REAL_WAIT_MS = 60_000;

export const IDLE_WAIT_ERROR = `Its last ${MAX_IDLE_WAITS} waits each ended within a minute, and the task is still not done. Do the work, or reply \`blocked\` with what is missing.`;

/** Whether `request` follows `MAX_IDLE_WAITS` short waits with no change to the task's files, or `MAX_SHORT_WAITS`. */
export async function isIdleWait(context: StepContext, request: Outcome, commit: string): Promise<boolean> {
  const { record, step } = context;
  const task = getTask(record.state, step.task);
  const recentWaits = listWaitsSinceRetry(record, task.id).slice(-MAX_SHORT_WAITS);
  const waits = recentWaits.slice(-MAX_IDLE_WAITS);
  const isShort = (wait: StepRecord) => getWaitDuration(record, task.id, wait) < MIN_REAL_WAIT_MS;
  const [first] = waits;
  if (!first || waits.length < MAX_IDLE_WAITS || (request.until ?? 0) - Date.now() >= MIN_REAL_WAIT_MS) return false;
  if (!waits.every(isShort)) return false;
  const shortWaitCount = recentWaits.filter((wait) => !wait.outcome?.order && isShort(wait)).length;
  if (!request.order && shortWaitCount === MAX_SHORT_WAITS) return true;
  // Short jobs with different commands each produce new information.
  if (request.order && !waits.some(({ outcome }) => outcome?.note === request.note)) return false;
  if (
    listFilesRecursively(getResultsDirectory(record, task)).some((file) => getModifiedTime(file) > (first.endedAt ?? 0))
  )
    return false;
  return (await listChanges(context.getClone(), first.outcome?.commit ?? commit, commit)).length === 0;
}

function listWaitsSinceRetry({ history }: RunRecord, taskId: string): StepRecord[] {
  const retry = history.controls.findLast(
    ({ control: { command, task = taskId } }) => task === taskId && (command === 'retry' || command === 'answer'),
  );
  return history
    .getTaskSteps(taskId)
    .filter(({ seq, outcome }) => outcome?.result === 'waiting' && seq > (retry?.seq ?? 0));
}

/** Excludes the time spent on a pause or in the queue for a slot. */
function getWaitDuration(
  { history }: RunRecord,
  taskId: string,
  { step, seq, endedAt = 0, outcome }: StepRecord,
): number {
  if (outcome?.until) return outcome.until - endedAt;
  if (outcome?.order) {
    const jobEnd = history.endedJobs.findLast((pastStep) => pastStep.step.job?.askedIn === step.key);
    return (jobEnd?.endedAt ?? endedAt) - endedAt;
  }
  const laterSteps = history.getTaskSteps(taskId).filter((pastStep) => pastStep.seq > seq);
  const polls = laterSteps.slice(
    0,
    laterSteps.findIndex((pastStep) => pastStep.step.kind !== 'poll'),
  );
  return (polls.at(-1)?.endedAt ?? 0) - (polls[0]?.startedAt ?? 0);
}
