import { expect, test } from 'vitest';
import {
  isPermanentError,
  isTransientError,
  parseJobStatus,
} from '../../../../src/integrations/jobs/slurm/parse-status.ts';

const claimed = { 'claim/by': ['7|n1'] };

test.each([
  ['a queued job', { queue: ['7|PENDING|0:00||Resources'] }, { state: 'pending', ref: '7', note: 'Resources' }],
  ['a long run', { ...claimed, queue: ['7|RUNNING|2-03:00:05|n1|None'] }, { state: 'running', ms: 183_605_000 }],
  ['a state of a newer Slurm', { queue: ['7|EXPEDITING|0:00||None'] }, { state: 'pending' }],
  ['a job that Slurm purged', { ...claimed, exit: ['0|90'] }, { state: 'succeeded', ms: 90_000, node: 'n1' }],
  ['a failure that Slurm purged', { ...claimed, exit: ['3|1'] }, { state: 'failed', exit: 3 }],
  ['a job without an exit file', claimed, { state: 'lost', isUncertain: true }],
  ['COMPLETED with no exit file', { ...claimed, queue: ['7|COMPLETED|0:05|n1|None'] }, { state: 'lost' }],
  ['a time limit', { ...claimed, exit: ['0|60'], queue: ['7|TIMEOUT|1:00|n1|TimeLimit'] }, { state: 'failed' }],
  ['a preemption', { ...claimed, queue: ['7|PREEMPTED|1:00|n1|None'] }, { state: 'failed', isUncertain: true }],
  ['a cancellation in accounting', { accounted: ['7|CANCELLED by 0|00:00:00|None assigned'] }, { state: 'cancelled' }],
  ['accounting that lags', { ...claimed, exit: ['0|1'], accounted: ['7|RUNNING|00:00:01|n1'] }, { state: 'succeeded' }],
  [
    'a second copy that lost the claim',
    { ...claimed, queue: ['8|COMPLETED|0:00|n2|None', '7|RUNNING|0:09|n1|None'] },
    { state: 'running', ref: '7' },
  ],
  ['a request beyond a limit', { queue: ['7|PENDING|0:00||QOSMaxWallDurationPerJobLimit'] }, { state: 'rejected' }],
  ['a limit that other jobs use up', { queue: ['7|PENDING|0:00||QOSMaxJobsPerUserLimit'] }, { state: 'pending' }],
  [
    'a limit that may pass',
    { queue: ['7|PENDING|0:00||PartitionNodeLimit'] },
    { state: 'rejected', isUncertain: true },
  ],
  ['a held job', { queue: ['7|PENDING|0:00||JobHeldAdmin'] }, { state: 'pending', isHeld: true }],
  [
    'a time limit that Slurm purged',
    {
      ...claimed,
      signal: ['TERM'],
      elapsed: ['75'],
      termination: ['*** JOB 7 ON n1 CANCELLED AT 0 DUE TO TIME LIMIT ***'],
    },
    { state: 'failed', note: 'TIMEOUT', ms: 75_000 },
  ],
  ['a node failure that Slurm purged', { ...claimed, elapsed: ['70'] }, { state: 'lost', ms: 70_000 }],
  [
    'a job on a sibling cluster',
    { ...claimed, queue: ['7|REVOKED|0:00||None', '7|RUNNING|1:00|n1|None'] },
    { state: 'running', ms: 60_000 },
  ],
  [
    'a job on a sibling cluster that is not listed',
    { ...claimed, elapsed: ['50'], queue: ['7|REVOKED|0:00||None'] },
    { state: 'running', ms: 50_000 },
  ],
  [
    'a revoked copy of a finished job',
    { ...claimed, exit: ['0|5'], queue: ['7|REVOKED|0:00||None'] },
    { state: 'succeeded' },
  ],
  ['a requeued job', { ...claimed, elapsed: ['100', '10'], queue: ['7|RUNNING|0:15|n1|None'] }, { ms: 115_000 }],
  [
    'several attempts in accounting',
    { ...claimed, exit: ['0|20'], accounted: ['7|PREEMPTED|00:01:00|n1', '7|RUNNING|00:00:20|n1'] },
    { state: 'succeeded', ms: 80_000 },
  ],
])('parses %s', (_, output, expected) => {
  expect(parseJobStatus(output)).toMatchObject(expected);
});

test('an sbatch connection error is transient, and a rejection is not', () => {
  expect(isTransientError('Batch job submission failed: Socket timed out on send/recv operation')).toBe(true);
  expect(isTransientError('Batch job submission failed: Unable to contact slurm controller (connect failure)')).toBe(
    true,
  );
  expect(isTransientError('Batch job submission failed: Invalid partition name specified')).toBe(false);
});

test.each([
  ['AssocGrpSubmitJobsLimit', true],
  ['QOSGrpSubmitJobsLimit', true],
  ['QOSMaxSubmitJobPerUserLimit', true],
  ['QOSMaxWallDurationPerJobLimit', false],
])('the sbatch error %s is transient: %s', (reason, expected) => {
  const summary = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
  expect(isTransientError(`sbatch: error: ${reason} sbatch: error: ${summary}`)).toBe(expected);
});

test.each([
  ['Host key verification failed.', true],
  ['me@login: Permission denied (publickey,password).', true],
  ['ssh: Could not resolve hostname logni: Name or service not known', true],
  ['bash: line 3: squeue: command not found', true],
  ["mkdir: cannot create directory '/shraed': No such file or directory", true],
  ['ssh: Could not resolve hostname login: Temporary failure in name resolution', false],
  ['ssh: connect to host login port 22: Connection refused', false],
  ['slurm_load_jobs error: Unable to contact slurm controller (connect failure)', false],
])('%s is a permanent error: %s', (errorOutput, expected) => expect(isPermanentError(errorOutput)).toBe(expected));
