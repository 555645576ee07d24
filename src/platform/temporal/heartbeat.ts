import { ApplicationFailure, Context } from '@temporalio/activity';
import { getErrorMessage, RemoteError } from '../../lib/errors.ts';

const HEARTBEAT_INTERVAL_MS = 10_000;
const MAX_ATTEMPTS = 3;
/** Covers an outage of the git remote of about ten minutes. */
const MAX_REMOTE_ATTEMPTS = 60;

/**
 * Awaits `operation` while sending heartbeats, and passes its error message through `redact`.
 * Cancelling or abandoning the activity does not stop `operation`: the next attempt adopts it.
 */
export async function withHeartbeat<T>(operation: Promise<T>, redact: (text: string) => string): Promise<T> {
  const activity = Context.current();
  const { attempt, heartbeatTimeoutMs } = activity.info;
  const result = operation.catch((error) => {
    const nonRetryable = attempt >= (error instanceof RemoteError ? MAX_REMOTE_ATTEMPTS : MAX_ATTEMPTS);
    throw ApplicationFailure.create({ message: redact(getErrorMessage(error)), nonRetryable });
  });
  const intervalMs = Math.min(HEARTBEAT_INTERVAL_MS, (heartbeatTimeoutMs || Infinity) / 4);
  const timer = setInterval(() => activity.heartbeat(), intervalMs);
  try {
    return await Promise.race([result, activity.cancelled]);
  } finally {
    clearInterval(timer);
  }
}
