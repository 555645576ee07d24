// `merge` attributes, such as `merge=union`. Git reads no attributes from a commit in a bare repository.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { readTextIfExists } from '../fs/files.ts';
import { readJsonIfExists, writeJson } from '../fs/json-file.ts';
import { quoteShellArgument } from '../process/quote.ts';
import { getConfigDirectory, readConfigEntries } from './config.ts';
import { escapePlaceholders } from './filters/drivers.ts';
import { readTrackedAttributes } from './tracked-attributes.ts';
import type { Clone } from './types.ts';
import { UNION_DRIVER } from './union-driver.ts';

const MERGE_ATTRIBUTE = /^[ \t]*[^#\s].*[ \t](-merge\b|merge=(?!lfs\b))/m;

const MergeDrivers = z.record(z.string(), z.string());

const getDriversFile = (clone: Clone) => join(clone.dir, 'merge-drivers.json');

/** The git settings of the user's merge drivers. Undefined if the repository has no `merge` attribute. */
export const readMergeDrivers = (clone: Clone): Record<string, string> | undefined =>
  readJsonIfExists(getDriversFile(clone), MergeDrivers);

export async function importMergeDrivers(clone: Clone, commit: string): Promise<void> {
  const tracked = await readTrackedAttributes(clone, commit);
  const local = readTextIfExists(join(clone.dir, 'info', 'attributes')) ?? '';
  if (!MERGE_ATTRIBUTE.test(`${tracked}\n${local}`)) return;
  const args = ['--get-regexp', String.raw`^merge\..+\.driver$`];
  const entries = await readConfigEntries(getConfigDirectory(clone.repo), args, clone.env);
  const drivers = entries.map(([key, command]) => [key, wrapDriverCommand(clone, command)]);
  await writeJson(getDriversFile(clone), { 'merge.union.driver': UNION_DRIVER, ...Object.fromEntries(drivers) });
}

/**
 * A driver runs in a scratch directory, so its relative paths are resolved in the user's checkout, never in an agent's
 * edit. If it fails, a text merge leaves the conflict markers that the task's agent needs.
 */
function wrapDriverCommand({ repo }: Clone, command: string): string {
  const resolvedCommand = command.replace(/(?<=^|\s)[\w.-]*[./][\w./-]+(?=\s|$)/g, (word) => {
    const path = resolve(repo.source, word);
    return !repo.isUrl && existsSync(path) ? escapePlaceholders(quoteShellArgument(path)) : word;
  });
  const textMerge = 'git merge-file -q -L "$CODEARMY_OURS" -L base -L "$CODEARMY_THEIRS" %A %O %B';
  return `cp %A %A.ours; (${resolvedCommand}\n) >&2 || { cp %A.ours %A; ${textMerge} || exit 1; }`;
}
