import type { JobStatus } from '../../../engine/jobs/schema.ts';
import type { ScriptOutput } from './host.ts';

const FAILURE_STATES = ['FAILED', 'TIMEOUT', 'OUT_OF_MEMORY', 'DEADLINE', 'BOOT_FAIL'];
/** Slurm may still requeue a job in these states. */
const REQUEUEABLE_STATES = ['NODE_FAIL', 'PREEMPTED'];
const TERMINAL_STATES = ['COMPLETED', 'CANCELLED', ...FAILURE_STATES, ...REQUEUEABLE_STATES];
const RUNNING_STATES = ['RUNNING', 'COMPLETING', 'SUSPENDED', 'STOPPED', 'RESIZING', 'SIGNALING', 'STAGE_OUT'];

/** The reasons of a pending job whose request exceeds a limit for one job, so that waiting cannot help. */
const UNSATISFIABLE_REASON =
  /^(Partition(TimeLimit|Config)|(QOS|Assoc)Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit|DependencyNever|\w+NotAllowed)/;
/** Slurm also gives these while a node is down, or while it reloads its accounts. */
const PROBABLY_UNSATISFIABLE_REASON = /^(PartitionNodeLimit|BadConstraints|Invalid(Account|QOS))/;
/** The states and reasons of a job that starts only after a person acts. */
const HELD_REASON = /held|hold|SPECIAL_EXIT|^Partition(Down|Inactive)/i;

/** With `isUncertain`, the status counts only after a grace period: a shared file system may show a file late. */
type ParsedStatus = JobStatus & { isUncertain?: boolean };
type Row = ReturnType<typeof parseRow>;

/** Parses the output of `buildPollScript`. Only the job's own exit file yields `succeeded`. */
export function parseJobStatus(output: ScriptOutput): ParsedStatus {
  const [ownerId, ownerNode] = splitFields(output['claim/by']?.[0]);
  const [code, seconds] = splitFields(output.exit?.[0]);
  const exit = /^\d+$/.test(code ?? '') ? Number(code) : undefined;
  const parseOwnRows = (lines: string[] = []) => lines.map(parseRow).filter(({ id }) => !ownerId || id === ownerId);
  const queueRows = parseOwnRows(output.queue);
  const liveRows = queueRows.filter((candidate) => !isRevoked(candidate));
  // One row for each attempt.
  const accountedRows = parseOwnRows(output.accounted).filter((candidate) => !isRevoked(candidate));
  // Accounting data lags, so only a terminal state of the last attempt is used.
  const rows = liveRows.length > 0 ? liveRows : accountedRows.slice(-1).filter(isTerminal);
  const row = rows.find((candidate) => !isTerminal(candidate)) ?? rows.at(-1);
  const baseStatus = {
    ref: ownerId ?? row?.id ?? output.submitted?.[0],
    node: ownerNode || row?.node,
    ms: computeElapsedMs(output, accountedRows, row?.ms ?? Number(seconds ?? 0) * 1000),
  };

  if (row && !isTerminal(row)) return { ...baseStatus, ...parseActiveRow(row) };
  if (row?.state === 'CANCELLED') return { ...baseStatus, state: 'cancelled' };
  if (row && row.state !== 'COMPLETED') {
    const note =
      row.state === 'FAILED' && exit !== undefined ? undefined : [row.state, row.reason].filter(Boolean).join(', ');
    return {
      ...baseStatus,
      state: 'failed',
      exit: exit || undefined,
      note,
      isUncertain: REQUEUEABLE_STATES.includes(row.state),
    };
  }
  if (exit !== undefined) return { ...baseStatus, state: exit === 0 ? 'succeeded' : 'failed', exit };
  // The job is on another cluster of the federation, which may also requeue it after a signal.
  const isOnSibling = queueRows.some(isRevoked);
  if (output.signal) return { ...baseStatus, ...parseTermination(output.termination?.[0], isOnSibling) };
  if (isOnSibling) return { ...baseStatus, state: ownerId ? 'running' : 'pending' };
  return {
    ...baseStatus,
    state: 'lost',
    note: 'Slurm is not running it, and it left no exit status',
    isUncertain: true,
  };
}

function parseActiveRow({ state, reason = '' }: Row): ParsedStatus {
  if (RUNNING_STATES.includes(state)) return { state: 'running' };
  const note = state === 'PENDING' ? reason : state;
  const isUncertain = PROBABLY_UNSATISFIABLE_REASON.test(note);
  if (isUncertain || UNSATISFIABLE_REASON.test(note))
    return { state: 'rejected', note: `Slurm cannot start it with this resource's sbatch_args (${note})`, isUncertain };
  return { state: 'pending', note: note || undefined, isHeld: HELD_REASON.test(note) || undefined };
}

/** `line` is the message that Slurm appends to the stderr of a job that it signals. */
function parseTermination(line: string | undefined, mayBeRequeued: boolean): ParsedStatus {
  if (!line) return { state: 'failed', note: 'It received SIGTERM', isUncertain: true };
  const cause = /DUE TO ([^*,]+)/.exec(line)?.[1]?.trim();
  if (!cause) return { state: 'cancelled' };
  return cause === 'TIME LIMIT'
    ? { state: 'failed', note: 'TIMEOUT' }
    : { state: 'failed', note: cause, isUncertain: mayBeRequeued };
}

/** The time of all attempts. The job's files, accounting and the queue may each miss some, so the largest counts. */
function computeElapsedMs({ elapsed = [] }: ScriptOutput, accountedRows: Row[], lastAttemptMs: number): number {
  const sumValues = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const recordedMs = elapsed.map((seconds) => Number(seconds) * 1000 || 0);
  const accountedMs = sumValues(accountedRows.map(({ ms }) => ms));
  return Math.max(sumValues(recordedMs), sumValues(recordedMs.slice(0, -1)) + lastAttemptMs, accountedMs);
}

/** Whether anything shows that the job was ever submitted. */
export const wasSubmitted = (output: ScriptOutput): boolean =>
  ['queue', 'accounted', 'submitted', 'claim/by'].some((key) => key in output);

/** Whether `sbatch` failed with a transient error, in which case the job may have been queued. */
export const isTransientError = (errorOutput: string): boolean =>
  /unable to contact|timed out|temporarily|zero bytes|connection|communication/i.test(errorOutput) ||
  /(Max|Grp)Submit|queue (is )?full|nodes are busy|partition not available/i.test(errorOutput);

/** Whether the error requires user action: a wrong host name, login, directory or PATH. */
export const isPermanentError = (errorOutput: string): boolean =>
  PERMANENT_ERRORS.some((pattern) => pattern.test(errorOutput));

const PERMANENT_ERRORS = [
  /Could not resolve hostname .*(not known|No address associated)/,
  /Host key verification failed|Too many authentication failures|password has expired|no matching .* found/i,
  /Bad configuration option|Bad port|Can't open user config file|usage: ssh/,
  /Permission denied|Read-only file system|quota exceeded|Not a directory|cannot create directory/,
  /: (command )?not found|spawn \S+ ENOENT/,
];

const splitFields = (line: string | undefined): (string | undefined)[] => line?.split('|') ?? [];

/** A federation revokes its other copies of a job when one cluster starts it. */
const isRevoked = ({ state }: Row): boolean => state === 'REVOKED';

const isTerminal = ({ state }: { state: string }): boolean => TERMINAL_STATES.includes(state);

function parseRow(line: string) {
  const [id, state = '', elapsed = '', node, reason] = splitFields(line);
  // `[days-][hours:]minutes:seconds`
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = (elapsed.match(/\d+/g) ?? []).map(Number).reverse();
  return {
    id,
    // `sacct` prints "CANCELLED by 0".
    state: state.replace(/\W.*/, ''),
    ms: (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000,
    node: node && node !== 'None assigned' ? node : undefined,
    reason: reason === 'None' ? undefined : reason,
  };
}
