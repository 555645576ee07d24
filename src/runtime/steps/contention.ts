// Tracks what runs concurrently on one repository in this worker, across runs. Such processes can compete for a port.
import { pollUntil } from '../../platform/process/poll.ts';

interface LockRequest {
  /** The repository's path or URL. */
  source: string;
  isExclusive: boolean;
  /** True once waiting is pointless: the step is stopped, or its process is already running. */
  shouldSkipWait(): boolean;
}

/** In order of arrival. */
const lockRequests = new Set<LockRequest>();
/** Whether each holder has overlapped with another. */
const lockHolders = new Map<LockRequest, boolean>();
const runningProcesses = new Map<Promise<unknown>, string>();

/** Runs `work` under a FIFO readers-writer lock for `request.source`, and reports whether other holders overlapped. */
export async function withCheckLock<T>(
  request: LockRequest,
  work: () => Promise<T>,
): Promise<{ value: T; hasOverlapped: boolean }> {
  lockRequests.add(request);
  try {
    await pollUntil(async () => canAcquire(request) || request.shouldSkipWait(), Infinity);
    const others = [...lockHolders.keys()].filter(({ source }) => source === request.source);
    for (const other of others) lockHolders.set(other, true);
    lockHolders.set(request, others.length > 0);
    const value = await work();
    return { value, hasOverlapped: lockHolders.get(request) === true };
  } finally {
    lockRequests.delete(request);
    lockHolders.delete(request);
  }
}

export function trackProcess<T>(source: string, exit: Promise<T>): Promise<T> {
  runningProcesses.set(exit, source);
  return exit.finally(() => runningProcesses.delete(exit));
}

/** Waits for the processes that are running on `source` now, and not for later ones. */
export async function waitForProcesses(source: string, isStopped: () => boolean): Promise<void> {
  const exits = [...runningProcesses].flatMap(([exit, other]) => (other === source ? [exit] : []));
  await pollUntil(async () => !exits.some((exit) => runningProcesses.has(exit)) || isStopped(), Infinity);
}

function canAcquire(request: LockRequest): boolean {
  const requests = [...lockRequests];
  const preceding = [...requests.slice(0, requests.indexOf(request)), ...lockHolders.keys()];
  return !preceding.some(
    ({ source, isExclusive }) => source === request.source && (isExclusive || request.isExclusive),
  );
}
