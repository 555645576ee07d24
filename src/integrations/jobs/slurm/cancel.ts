import { existsSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { listDirectory } from '../../../platform/fs/files.ts';
import { readJsonIfExists } from '../../../platform/fs/json-file.ts';
import type { RunPaths } from '../../../platform/home/paths.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { getJobFiles, type JobFiles } from '../../../store/job-files.ts';
import { runRemoteScript } from './host.ts';
import { buildCleanUpScript, SlurmSubmission } from './scripts.ts';

/** Cancels a job and deletes its files on the cluster, if it was submitted to one. */
export async function cancelAndCleanUpJob(files: JobFiles, env: Env): Promise<void> {
  const submission = readJsonIfExists(files.submission, SlurmSubmission);
  if (!submission) return;
  await runRemoteScript({ ...submission, env }, buildCleanUpScript(submission, existsSync(files.resultsLeft)));
  rmSync(files.submission);
}

/** For a run whose record was deleted, or that was aborted while a cluster was unreachable. */
export async function cancelAndCleanUpAllJobs(paths: RunPaths, env: Env): Promise<void> {
  const jobsDirectory = dirname(getJobFiles(paths, 'job').dir);
  for (const id of listDirectory(jobsDirectory)) await cancelAndCleanUpJob(getJobFiles(paths, id), env);
}
