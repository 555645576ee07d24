import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readText } from '../../../config/text-file.ts';
import { parseAs } from '../../../config/yaml.ts';
import { InputError } from '../../../lib/errors.ts';
import { listDirectory } from '../../../platform/fs/files.ts';

export const getTaskDirectoryPaths = (dir: string) => ({
  task: join(dir, 'task.json'),
  prd: join(dir, 'prd.md'),
  journal: (round: number) => join(dir, `journal-${round}.md`),
  rounds: join(dir, 'codex-loop'),
  status: join(dir, 'codex-loop', 'status.json'),
  feedback: join(dir, 'codex-loop', 'last-feedback.md'),
  log: (round: number, part: 'implement' | 'check') => join(dir, 'codex-loop', `round-${round}`, `${part}.log`),
});

/** Preserves unknown keys, which other tools store in `task.json`. */
export function readTaskJson(dir: string): Record<string, unknown> {
  const { task: name } = getTaskDirectoryPaths(dir);
  const text = readNonEmptyText(name, 8);
  const schema = z.record(z.string(), z.unknown(), 'must be a JSON object');
  return text ? parseAs(schema, { name, text, maxMegabytes: 8 }) : {};
}

export const readFeedback = (dir: string): string | undefined =>
  readNonEmptyText(getTaskDirectoryPaths(dir).feedback, 8);

/** Reads the files that a previous loop or the user wrote to `dir`, which may not exist. */
export function readTaskDirectory(dir: string) {
  if (existsSync(dir) && !statSync(dir).isDirectory())
    throw new InputError(`${dir} is a file; name a directory for the task.`);
  const files = getTaskDirectoryPaths(dir);
  const names = [dir, files.rounds].flatMap(listDirectory);
  const numbers = names.map((name) => Number(/^(?:round|journal)-(\d{1,6})(?:\.md)?$/.exec(name)?.[1] ?? 0));
  return {
    task: readTaskJson(dir),
    prd: readNonEmptyText(files.prd, 1),
    feedback: readFeedback(dir),
    rounds: numbers.reduce((max, number) => Math.max(max, number), 0),
  };
}

const readNonEmptyText = (file: string, maxMegabytes: number): string | undefined =>
  (existsSync(file) && readText(file, maxMegabytes).trim()) || undefined;
