import { existsSync } from 'node:fs';
import { cleanEnvironment } from '../../agents/environment.ts';
import { getRepo } from '../../engine/selectors.ts';
import { AppError } from '../../lib/errors.ts';
import { validateBaseNotRewound } from '../../platform/git/land.ts';
import { findBranchChange } from '../../platform/git/result-branch.ts';
import { assertNotCleaned, getRunClone } from '../../store/clone.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun, RunInput } from '../queries/open-run.ts';
import { createEventStream, type EventStream } from '../queries/stream-events.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

/** Reopens a completed run and returns its event stream, so that the caller can wait and then `land`. */
export async function updateRun(context: CallerContext, input: RunInput): Promise<ControlResult | EventStream> {
  const record = openRun(context.home, parseInput(RunInput, input).id);
  const env = cleanEnvironment(context.env);
  for (const { name } of existsSync(record.paths.runtime) && record.state.phases.length > 0 ? record.spec.repos : []) {
    const rewindError = await validateBaseNotRewound(getRunClone(record, name, env), getRepo(record.state, name).base);
    if (rewindError) throw new AppError(rewindError, 'precondition_failed');
  }
  if (record.state.ended !== 'completed') return deliverControl(context, record, { command: 'update' });
  assertNotCleaned(record);
  for (const { name } of record.spec.repos) {
    const { base, tip } = getRepo(record.state, name);
    // The run itself reports an unreachable repository, and adopts a person's commits.
    const change = await findBranchChange(getRunClone(record, name, env), base, tip).catch(() => undefined);
    if (change?.head && !change.isMerged && !change.isAdoptable)
      throw new AppError(`Nothing was updated. ${change.message}`, 'precondition_failed');
  }
  await deliverControl(context, record, { command: 'update' });
  return createEventStream(context, record);
}
