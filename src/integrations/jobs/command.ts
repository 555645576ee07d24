import { filterEnvironment } from '../../agents/environment.ts';
import { CURRENT_TREE_LINK } from '../../engine/jobs/job.ts';
import type { JobStep } from '../../engine/jobs/schema.ts';
import { getTask } from '../../engine/selectors.ts';
import { quoteShellArgument } from '../../platform/process/quote.ts';
import { execSingleProgram } from '../../platform/process/shell-command.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getResultsDirectory } from '../../runtime/prompts/task.ts';
import type { StepContext } from '../../runtime/steps/context.ts';
import { getJobFiles } from '../../store/job-files.ts';

/**
 * Builds a shell script to run in the directory that contains the job's trees. Only the job's command writes to stdout.
 * A resource's setup runs in the same shell as the command, so that `module load` and `source` take effect.
 */
export function buildJobScript(
  { record, kindSteps }: StepContext,
  job: JobStep,
  getRepoSetup: (repo: string) => string[],
): string {
  const { config } = record.spec;
  const command = job.askedIn
    ? record.readReport(job.askedIn)?.work?.wait?.job?.command
    : kindSteps.buildJobCommand?.(record, job);
  if (!command) throw new Error(`The command of ${job.id} is missing from the record`);
  const listSetupCommands = (repo: string) => [
    ...(config.resources?.[job.resource]?.setup ?? []).map((text) => `eval ${quoteShellArgument(text)}`),
    ...getRepoSetup(repo).map((text) => `/bin/sh -ec ${quoteShellArgument(execSingleProgram(text))}`),
  ];
  // On a cluster, the scheduler's signals must reach the shell as they are.
  const isLocal = config.resources?.[job.resource]?.kind !== 'slurm';
  return [
    // The shell survives a setup command's `kill 0`. A command that the signal kills still fails the job.
    ...(isLocal ? ['trap : TERM'] : []),
    'codearmy_trees=$PWD',
    ...job.trees.toReversed().flatMap(({ name, repo }) => {
      const cdCommand = `cd "$codearmy_trees"/${quoteShellArgument(name)} || exit`;
      const linkCommands = job.askedIn ? [] : [`ln -sfn ${quoteShellArgument(name)} ../${CURRENT_TREE_LINK}`];
      return [cdCommand, ...linkCommands, ...listSetupCommands(repo).map((line) => `${line} >&2 || exit`), cdCommand];
    }),
    ...(isLocal ? ['trap - TERM'] : []),
    'set -e',
    `eval ${quoteShellArgument(isLocal ? execSingleProgram(command) : command)}`,
  ].join('\n');
}

/** The resource's configured `env`, and the `CODEARMY_*` variables that identify the job. */
export const getJobVariables = ({ record, secrets }: StepContext, { id, resource, task }: JobStep): Env => ({
  ...secrets.resourceEnv(resource),
  CODEARMY_RUN: record.spec.id,
  CODEARMY_JOB: id,
  ...(task && { CODEARMY_TASK: task }),
});

/** The environment of the shell that started the run, without the variables that contain a secret. */
export const getEnvWithoutSecrets = ({ env, secrets }: StepContext): Env =>
  Object.fromEntries(
    Object.entries(filterEnvironment('check', env)).filter(
      ([, value]) => !secrets.values.some((secret) => value.includes(secret)),
    ),
  );

/** The directory that stores the files which the job writes to `CODEARMY_RESULTS`. */
export const getJobResultsDirectory = ({ record }: StepContext, { id, task }: JobStep): string =>
  task ? getResultsDirectory(record, getTask(record.state, task)) : getJobFiles(record.paths, id).results;
