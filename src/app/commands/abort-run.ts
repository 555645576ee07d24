import * as z from 'zod';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import type { InboxMessage } from '../../store/inbox.ts';
import { readInboxMessages } from '../../store/pending-controls.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun } from '../queries/open-run.ts';
import { waitUntil } from '../queries/stream-events.ts';
import { deliverControl } from './send-control.ts';

const ABORT_SILENCE_TIMEOUT_MS = 120_000;

export const AbortRunInput = z.object({ id: z.string(), message: z.string().optional() });

/** Returns once all of the run's processes have exited. */
export async function abortRun(context: CallerContext, input: z.input<typeof AbortRunInput>): Promise<RunRecord> {
  const { id, message } = parseInput(AbortRunInput, input);
  const record = openRun(context.home, id);
  try {
    if (record.state.ended !== 'aborted') await deliverControl(context, record, { command: 'abort', message });
    await waitForAbort(context, record);
  } catch (error) {
    if (error instanceof InputError && !readInboxMessages(record.paths).some(isAbortMessage)) throw error;
    // With the service unavailable, nothing else would stop the agents' paid calls.
    await killTaggedProcesses(getProcessTag(record.paths));
    throw new Error(
      `${getErrorMessage(error)}\nIts agents on this machine were stopped. The service will finish the abort.`,
    );
  }
  return record;
}

const isAbortMessage = ({ control }: InboxMessage): boolean => control?.command === 'abort';

/** Each shutdown step has a timeout, so a longer gap between events means that the service cannot record them. */
function waitForAbort(context: CallerContext, record: RunRecord): Promise<void> {
  let lastEventAt = performance.now();
  const hasEnded = () => {
    const { ended, aborting, abortingUpdate } = record.state;
    if (ended) return true;
    if (!aborting && !abortingUpdate) throw new InputError('A later command has resumed the run.', 'invalid_state');
    if (performance.now() - lastEventAt < ABORT_SILENCE_TIMEOUT_MS) return false;
    throw new Error(`The run has recorded nothing for ${ABORT_SILENCE_TIMEOUT_MS / 1000} s. See: codearmy doctor`);
  };
  return waitUntil(context, record, hasEnded, {
    event() {
      lastEventAt = performance.now();
    },
  });
}
