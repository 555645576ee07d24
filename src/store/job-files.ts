import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { readFileTail } from '../platform/fs/files.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { getProcessFiles } from '../platform/process/step-files.ts';
import { loadSecrets } from './secrets.ts';

export type JobFiles = ReturnType<typeof getJobFiles>;

/** The local files of a job. A cluster's output is copied here at each poll. */
export function getJobFiles(paths: RunPaths, id: string) {
  // It is a step directory, so that `logs` reads a job's output like a step's.
  const dir = paths.step(id);
  const process = join(dir, 'process');
  const { stdout, stderr } = getProcessFiles(process);
  return {
    dir,
    process,
    stdout,
    stderr,
    /** The job's snapshots, until it ends. */
    work: join(dir, 'work'),
    /** The results of a job that no task owns. */
    results: join(dir, 'results'),
    /** The job's location on a cluster, and how much of its output was skipped. */
    submission: join(dir, 'placed.json'),
    skipped: join(dir, 'skipped.json'),
    /** Marker files: Slurm has no status for the job, and its results remain on the cluster. */
    unknownStatusMarker: join(dir, 'doubt'),
    resultsLeft: join(dir, 'results-left'),
    /** The final status. It is written before the job's files on the resource are removed. */
    end: join(dir, 'end.json'),
  };
}

/** The last complete lines of the job's stdout and stderr, with secrets masked. */
export function readJobOutputTail(paths: RunPaths, id: string, maxBytes = 8000): { stdout: string; stderr: string } {
  const { redact } = loadSecrets(paths);
  const files = getJobFiles(paths, id);
  const readTail = (file: string) =>
    stripVTControlCharacters(readMaskedTail(file, maxBytes, redact))
      .replace(/\r+\n?/g, '\n')
      .trimEnd();
  return { stdout: readTail(files.stdout), stderr: readTail(files.stderr) };
}

/** Extra bytes to read, so that truncation cannot split a secret before it is masked. */
const MASK_MARGIN_BYTES = 8192;

function readMaskedTail(file: string, maxBytes: number, redact: (text: string) => string): string {
  const text = redact(readFileTail(file, maxBytes + MASK_MARGIN_BYTES).toString());
  return text.length <= maxBytes ? text : text.slice(-maxBytes).replace(/^.*\n(?=.)/, '');
}
