import { join } from 'node:path';
import type { CheckResult } from '../../engine/step-report.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import { wasStarted } from '../../platform/process/supervisor.ts';
import { waitForProcesses, withCheckLock } from './contention.ts';
import type { StepContext } from './context.ts';

/** Agents run tests too, and take no lock, so a port conflict gets more than the usual single retry. */
const MAX_PORT_RETRIES = 3;
const PORT_CONFLICT = /EADDRINUSE|address already in use|port (\d+ )?is already (in use|allocated)/i;

/**
 * Runs checks through `runAttempt`, and retries a failure with no other check running: an agent cannot fix a failure
 * that does not recur. Records a pass after a failure in the step's outcome.
 */
export async function runWithRetries(
  context: StepContext,
  name: string,
  runAttempt: (attemptName: string, isRetry: boolean) => Promise<CheckResult[]>,
): Promise<CheckResult[]> {
  const { source } = context.getClone().repo;
  const runLocked = (attemptName: string, isRetry: boolean) => {
    const shouldSkipWait = () => context.isStopped || wasStarted(join(context.dir, `${attemptName}-1`));
    return withCheckLock({ source, isExclusive: isRetry, shouldSkipWait }, () => runAttempt(attemptName, isRetry));
  };

  const { value: firstResults, hasOverlapped } = await runLocked(name, false);
  const failures = listFailures(firstResults);
  // The merge repeats an early check that failed, and a retry would block every required check.
  if (context.step.kind === 'premerge') return firstResults;
  // Repeating a timeout that nothing else can have caused would only double it.
  if (failures.length === 0 || (!hasOverlapped && failures.some(({ exit }) => exit === null))) return firstResults;

  let { value: results } = await runLocked(`retry1-${name}`, true);
  for (let retry = 2; retry <= MAX_PORT_RETRIES && hasPortConflict(results); retry++) {
    await waitForProcesses(source, () => context.isStopped);
    ({ value: results } = await runLocked(`retry${retry}-${name}`, true));
  }
  if (listFailures(results).length === 0) {
    const commands = failures.map(({ command }) => truncateMiddle(context.secrets.redact(command), 200));
    context.outcomeFields.flakyChecks = [...new Set([...(context.outcomeFields.flakyChecks ?? []), ...commands])].slice(
      0,
      10,
    );
    if (hasOverlapped) context.outcomeFields.hasCheckContention = true;
  }
  return results;
}

const listFailures = (results: CheckResult[]): CheckResult[] => results.filter(({ exit }) => exit !== 0);

const hasPortConflict = (results: CheckResult[]): boolean =>
  listFailures(results).some(({ output }) => PORT_CONFLICT.test(output));
