import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { JobStep } from '../../../engine/jobs/schema.ts';
import { getFileSize, removePath } from '../../../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../../../platform/fs/json-file.ts';
import { prepareWorktree } from '../../../platform/git/workspace.ts';
import { quoteShellArgument } from '../../../platform/process/quote.ts';
import type { StepContext } from '../../../runtime/steps/context.ts';
import { getJobFiles, type JobFiles } from '../../../store/job-files.ts';
import { buildJobScript, getJobResultsDirectory, getJobVariables } from '../command.ts';
import { type ScriptOutput, type SlurmHost, transferFile } from './host.ts';
import { BATCH_SCRIPT, buildPackResultsCommand, buildUnpackCommand, type SlurmSubmission } from './scripts.ts';

/** Results are committed with the record. */
const MAX_RESULTS_MB = 100;

/** Uploads the committed files, with submodules and LFS files. Excludes `.git` and the `copy` files, such as .env. */
export async function sendSnapshot(
  context: StepContext,
  job: JobStep,
  target: SlurmHost & SlurmSubmission,
): Promise<void> {
  const { work: stagingDirectory } = getJobFiles(context.record.paths, job.id);
  for (const { name, repo, commit } of job.trees) {
    const clone = context.getClone(repo);
    await prepareWorktree(
      { ...clone, repo: { ...clone.repo, copy: [] } },
      join(stagingDirectory, 'work', name),
      commit,
    );
  }
  const variables = Object.entries(getJobVariables(context, job)).map(
    ([name, value]) => `export ${name}=${quoteShellArgument(value)}`,
  );
  writeFileSync(
    join(stagingDirectory, 'command.sh'),
    [...variables, buildJobScript(context, job, () => []), ''].join('\n'),
  );
  writeFileSync(join(stagingDirectory, 'job.sh'), BATCH_SCRIPT);

  const file = join(stagingDirectory, 'snapshot.tgz');
  const entries = ['job.sh', 'command.sh', ...job.trees.map(({ name }) => `work/${name}`)];
  const filter = (path: string) => basename(path) !== '.git';
  await (await import('tar')).create(
    { file, cwd: stagingDirectory, gzip: { level: 1 }, portable: true, filter },
    entries,
  );
  await transferFile(target, buildUnpackCommand(target), '<', file);
  await removePath(stagingDirectory);
}

/** Downloads the results of a finished job. If they are too large, returns a message with their remote path. */
export async function fetchResults(
  context: StepContext,
  job: JobStep,
  target: SlurmHost & SlurmSubmission,
  output: ScriptOutput,
): Promise<string | undefined> {
  const kilobytes = output.results?.[0];
  if (kilobytes === undefined) return undefined;
  const { dir, resultsLeft } = getJobFiles(context.record.paths, job.id);
  if (!(Number(kilobytes) <= MAX_RESULTS_MB * 1024)) {
    writeFileSync(resultsLeft, '');
    return `Its results are over ${MAX_RESULTS_MB} MB, and stay in ${target.cluster.workdir}/${target.name}.results`;
  }
  const [file, cwd] = [join(dir, 'results.tgz'), getJobResultsDirectory(context, job)];
  mkdirSync(cwd, { recursive: true });
  await transferFile(target, buildPackResultsCommand(target), '>', file);
  // A symbolic link would resolve to a different file on this machine.
  const filter = (_: string, entry: object) => !('type' in entry && entry.type === 'SymbolicLink');
  await (await import('tar')).extract({ file, cwd, filter, preserveOwner: false });
  rmSync(file);
  return undefined;
}

const STREAMS = ['stdout', 'stderr'] as const;
const SkippedBytes = z.object({ stdout: z.number(), stderr: z.number() });

/** The byte offset in each remote stream up to which output has been copied. */
export function getCopiedOffsets(files: JobFiles): z.infer<typeof SkippedBytes> {
  const { stdout, stderr } = readSkippedBytes(files);
  return { stdout: getFileSize(files.stdout) + stdout, stderr: getFileSize(files.stderr) + stderr };
}

export async function copyOutput(files: JobFiles, output: ScriptOutput): Promise<void> {
  mkdirSync(files.process, { recursive: true });
  for (const stream of STREAMS) {
    const [offset, base64 = ''] = output[stream]?.[0]?.split('|') ?? [];
    const skipped = Number(offset) - getFileSize(files[stream]);
    if (skipped > readSkippedBytes(files)[stream])
      await writeJson(files.skipped, { ...readSkippedBytes(files), [stream]: skipped });
    appendFileSync(files[stream], Buffer.from(base64, 'base64'));
  }
}

const readSkippedBytes = (files: JobFiles) => readJsonIfExists(files.skipped, SkippedBytes) ?? { stdout: 0, stderr: 0 };
