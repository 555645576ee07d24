// Copies the output of a step's processes between hosts, into the files that `logs` reads.
import {
  closeSync,
  constants,
  createReadStream,
  existsSync,
  mkdirSync,
  openSync,
  utimesSync,
  writeSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { getModifiedTime, lstatIfExists } from '../platform/fs/files.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { maskBuffer, readFileExcerpt } from '../platform/process/output.ts';
import { getProcessFiles, listStepProcesses } from '../platform/process/step-files.ts';
import { loadSecrets } from '../store/secrets.ts';

export const MAX_FILE_BYTES = 8 << 20;
/** The total for all files of one read. It fits a Temporal payload after encoding. */
export const MAX_LIVE_BYTES = 100_000;
const OUTPUT_FILES = ['command', 'stdout', 'stderr'] as const;

/** `bytes` is in base64, because output may be binary. */
export const OutputChunks = z.array(
  z.object({
    process: z.string(),
    startedAt: z.number(),
    file: z.enum(OUTPUT_FILES),
    offset: z.number(),
    bytes: z.string(),
  }),
);
export type OutputChunks = z.infer<typeof OutputChunks>;

/** The size in bytes of each output file that a host already has. */
export const OutputSizes = z.record(z.string(), z.number());
export type OutputSizes = z.infer<typeof OutputSizes>;

export const getOutputSizes = (paths: RunPaths, key: string): OutputSizes =>
  Object.fromEntries(listOutputFiles(paths, key).map(({ id, path }) => [id, lstatIfExists(path)?.size ?? 0]));

/** Reads the output of the finished step `key`. The middle of a file over `MAX_FILE_BYTES` is omitted. */
export async function readFullOutput(paths: RunPaths, key: string): Promise<OutputChunks> {
  const secrets = loadSecrets(paths).values;
  const output: OutputChunks = [];
  for (const { path, metadata } of listOutputFiles(paths, key)) {
    const bytes = Buffer.from(await readFileExcerpt(path, MAX_FILE_BYTES));
    maskBuffer(bytes, secrets);
    output.push({ ...metadata, offset: 0, bytes: bytes.toString('base64') });
  }
  return output;
}

/** Reads a running step's output beyond `sizes`. `margin` lets a secret be masked across a chunk boundary. */
export async function readOutputSince(paths: RunPaths, key: string, sizes: OutputSizes): Promise<OutputChunks> {
  const secrets = loadSecrets(paths).values;
  const margin = Math.max(0, ...secrets.map((secret) => Buffer.byteLength(secret)));
  const output: OutputChunks = [];
  let remainingBytes = MAX_LIVE_BYTES;
  for (const { id, path, metadata } of listOutputFiles(paths, key)) {
    const offset = sizes[id] ?? 0;
    const start = Math.max(0, offset - margin);
    const maskedBytes = await buffer(createReadStream(path, { start, end: offset + remainingBytes + margin }));
    maskBuffer(maskedBytes, secrets);
    const newBytes = maskedBytes.subarray(offset - start, offset - start + remainingBytes);
    const isComplete = metadata.file === 'command' || newBytes.length === remainingBytes;
    const bytes = isComplete ? newBytes : newBytes.subarray(0, newBytes.lastIndexOf('\n') + 1);
    remainingBytes -= bytes.length;
    output.push({ ...metadata, offset, bytes: bytes.toString('base64') });
  }
  return output;
}

export function writeOutput(paths: RunPaths, key: string, output: OutputChunks): void {
  for (const { process, startedAt, file, offset, bytes } of output) {
    const dir = join(paths.step(key), process);
    const files = getProcessFiles(dir);
    mkdirSync(dir, { recursive: true });
    writeAt(files[file], offset, Buffer.from(bytes, 'base64'));
    // `logs` sorts processes by the modification time of their claim files.
    writeAt(files.claim, 0, Buffer.alloc(0));
    utimesSync(files.claim, startedAt / 1000, startedAt / 1000);
  }
}

export function writeAt(path: string, offset: number, bytes: Buffer): void {
  const file = openSync(path, constants.O_WRONLY | constants.O_CREAT);
  try {
    for (let writtenBytes = 0; writtenBytes < bytes.length; )
      writtenBytes += writeSync(file, bytes, writtenBytes, bytes.length - writtenBytes, offset + writtenBytes);
  } finally {
    closeSync(file);
  }
}

function listOutputFiles(paths: RunPaths, key: string) {
  return listStepProcesses(paths, key).flatMap(({ dir }) =>
    OUTPUT_FILES.filter((file) => existsSync(getProcessFiles(dir)[file])).map((file) => ({
      id: `${basename(dir)}/${file}`,
      path: getProcessFiles(dir)[file],
      metadata: { process: basename(dir), startedAt: getModifiedTime(getProcessFiles(dir).claim), file },
    })),
  );
}
