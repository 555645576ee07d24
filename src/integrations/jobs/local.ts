import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CURRENT_TREE_LINK } from '../../engine/jobs/job.ts';
import type { JobStatus, JobStep } from '../../engine/jobs/schema.ts';
import { SingleFlight } from '../../lib/single-flight.ts';
import { getModifiedTime, removePath } from '../../platform/fs/files.ts';
import { prepareWorktree } from '../../platform/git/workspace.ts';
import { getElapsedExcludingSuspend } from '../../platform/process/elapsed-time.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import { killUntaggedOrphans } from '../../platform/process/orphans.ts';
import { buildShellLaunch } from '../../platform/process/shell-command.ts';
import { getProcessFiles, getStopFile } from '../../platform/process/step-files.ts';
import {
  type ProcessResult,
  SIGTERM_EXIT_CODE,
  type SupervisionRequest,
  superviseProcess,
  wasStarted,
} from '../../platform/process/supervisor.ts';
import type { StepContext } from '../../runtime/steps/context.ts';
import { redirectCommand } from '../../runtime/steps/redirect/index.ts';
import { buildSandboxedCommand } from '../../runtime/steps/sandboxed-command.ts';
import { getJobFiles } from '../../store/job-files.ts';
import { buildJobScript, getEnvWithoutSecrets, getJobResultsDirectory, getJobVariables } from './command.ts';
import { withExclusiveJobLock } from './exclusive.ts';
import type { JobRunner } from './runner.ts';

/** How long a poll waits for the exit, so that a short job finishes in the step that starts it. */
const EXIT_WAIT_MS = 500;
const LOST_STATUS: JobStatus = { state: 'lost', note: 'It was killed, or the machine went down' };

/** A job on this machine is a supervised process that outlives the step which starts it. */
export const localRunner: JobRunner = {
  async submit(context, job) {
    const { process: dir, work, tag } = getJobContext(context, job);
    if (wasStarted(dir)) return pollJob(context, job);
    const startJob = async () => {
      for (const { name, repo, commit } of job.trees)
        await prepareWorktree(context.getClone(repo), join(work, name), commit);
      const exit = superviseOnce(dir, tag, () => buildJobLaunch(context, job));
      while (!wasStarted(dir)) await Promise.race([exit, sleep(10)]);
    };
    if (!job.exclusive) await startJob();
    else if (!(await withExclusiveJobLock(context.record.paths.home, { dir, tag }, startJob)))
      return { state: 'queued', note: 'A job of another run has the machine to itself' };
    return pollJob(context, job);
  },

  look: pollJob,

  async cancel(context, job) {
    const { dir, process: processDirectory, tag } = getJobContext(context, job);
    if (!wasStarted(processDirectory)) return { state: 'cancelled' };
    writeFileSync(getStopFile(dir), '');
    await killTaggedProcesses(tag);
    return pollJob(context, job);
  },

  async cleanUp(context, job) {
    const { work, tag } = getJobContext(context, job);
    await killTaggedProcesses(tag);
    await killUntaggedOrphans(work);
    await removePath(work);
  },
};

async function pollJob(context: StepContext, job: JobStep): Promise<JobStatus> {
  const { process: dir, tag } = getJobContext(context, job);
  if (!wasStarted(dir)) return LOST_STATUS;
  const adopted = superviseOnce(dir, tag, () => Promise.reject(new Error('The process files of the job are missing')));
  const result = await Promise.race([adopted, sleep(EXIT_WAIT_MS, undefined)]);
  const ms = Math.round(
    result?.ms ?? getElapsedExcludingSuspend(getModifiedTime(getProcessFiles(dir).claim), Date.now()),
  );
  const baseStatus = { ms, node: hostname() };
  if (!result) return { ...baseStatus, state: 'running' };
  if (result.exit !== null)
    return { ...baseStatus, state: result.exit === 0 ? 'succeeded' : 'failed', exit: result.exit };
  if (result.terminationReason === 'stopped') return { ...baseStatus, state: 'cancelled' };
  return result.wasTerminatedAlone
    ? { ...baseStatus, state: 'failed', exit: SIGTERM_EXIT_CODE }
    : { ...baseStatus, ...LOST_STATUS };
}

const getJobContext = ({ record: { paths } }: StepContext, { id }: JobStep) => ({
  ...getJobFiles(paths, id),
  tag: getProcessTag(paths, id),
});

const supervisors = new SingleFlight<ProcessResult>();

/** Shares one supervisor for each process among all steps that poll it. */
function superviseOnce(dir: string, tag: string, launch: SupervisionRequest['launch']): Promise<ProcessResult> {
  return supervisors.run(dir, () => superviseProcess({ dir, tag, limits: { totalMs: Infinity }, launch }));
}

async function buildJobLaunch(context: StepContext, job: JobStep): ReturnType<SupervisionRequest['launch']> {
  const { dir, work } = getJobContext(context, job);
  const results = getJobResultsDirectory(context, job);
  mkdirSync(results, { recursive: true });
  const script = buildJobScript(context, job, (repo) => context.getClone(repo).repo.setup);
  const { env, substitutions } = await redirectCommand(context, script, {
    env: { ...getEnvWithoutSecrets(context), ...getJobVariables(context, job), CODEARMY_RESULTS: results, PWD: work },
    shimDirectory: join(dir, 'shims'),
    getWorktree: (repo) => join(work, job.askedIn ? repo : CURRENT_TREE_LINK),
  });
  const access = {
    ...buildShellLaunch(script, env),
    substitutions,
    worktree: work,
    write: [results],
    readOnly: [],
    hide: [],
    keepsEdits: true,
  };
  return { ...(await buildSandboxedCommand(context, { ...access, runs: 'check' })), stdin: '' };
}
