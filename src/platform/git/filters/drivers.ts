import { existsSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { readTextIfExists } from '../../fs/files.ts';
import { readJsonIfExists } from '../../fs/json-file.ts';
import { quoteShellArgument } from '../../process/quote.ts';
import { formatConfigFile } from '../config.ts';
import type { GitSettings } from '../environment.ts';
import type { Clone } from '../types.ts';
import { COMMAND_KINDS } from './scripts.ts';

/**
 * One command of a driver. Its text may contain a key, so it is stored only in `script`, where git's errors cannot
 * quote it.
 */
const DriverCommand = z.object({ driver: z.string(), kind: z.enum(COMMAND_KINDS), script: z.string() });
export type DriverCommand = z.infer<typeof DriverCommand>;

/** The filter drivers that a clone has imported from the user's git configuration. LFS is handled separately. */
const Filters = z.object({
  commands: z.array(DriverCommand),
  /** The drivers that an attributes file names. */
  used: z.array(z.string()),
  /** `used`, plus the drivers in the repository's local configuration, which a task may start to use. */
  hostBound: z.array(z.string()),
});
export type Filters = z.infer<typeof Filters>;

export const FILTERS_DIRECTORY = 'codearmy-filters';

export function getFilterPaths(clone: Clone) {
  const directory = join(clone.dir, FILTERS_DIRECTORY);
  return {
    directory,
    manifest: join(directory, 'filters.json'),
    config: join(directory, 'config'),
    mergeDriver: join(directory, 'merge.sh'),
    /** An export of the base commit, for a source that has no checkout. */
    checkout: join(directory, 'checkout'),
  };
}

export const readFilters = (clone: Clone): Filters =>
  readJsonIfExists(getFilterPaths(clone).manifest, Filters) ?? { commands: [], used: [], hostBound: [] };

export const hasFilterDrivers = (clone: Clone): boolean => readFilters(clone).commands.length > 0;

/** The shell command that runs `script` in the trusted checkout. It takes the path of the file as its next argument. */
export function formatScriptCall(clone: Clone, script: string): string {
  const { directory, checkout } = getFilterPaths(clone);
  return `sh ${quoteShellArgument(join(directory, script))} ${quoteShellArgument(existsSync(checkout) ? checkout : clone.repo.source)}`;
}

export const escapePlaceholders = (command: string): string => command.replaceAll('%', '%%');

/**
 * The settings for codearmy's git commands. Every filter is `required`: git otherwise stores the input of one that
 * fails.
 */
export function getFilterSettings(clone: Clone): Required<Pick<GitSettings, 'config' | 'variables'>> {
  return { config: buildConfig(clone, true), variables: { CODEARMY_USER_LC_ALL: clone.env.LC_ALL ?? '' } };
}

/** The settings under which git runs none of the imported filters. */
export function getDisabledFilterConfig(clone: Clone): Record<string, string> {
  const keys = Object.keys(buildConfig(clone, false));
  return Object.fromEntries(keys.map((key) => [key, key.endsWith('.required') ? 'false' : '']));
}

/**
 * Updates the file that the clone's configuration includes, for the git commands of agents and checks. Those land
 * nothing, so a filter that fails in the sandbox does not fail `git status`.
 */
export function ensureFilterConfig(clone: Clone): void {
  const [file, text] = [getFilterPaths(clone).config, formatConfigFile(Object.entries(buildConfig(clone, false)))];
  if (text && text !== readTextIfExists(file)) writeFileAtomic.sync(file, text);
}

function buildConfig(clone: Clone, isRequired: boolean): Record<string, string> {
  const config: Record<string, string> = {};
  const { commands } = readFilters(clone);
  for (const { driver, kind, script } of commands) {
    const call = formatScriptCall(clone, script);
    if (kind === 'textconv') {
      // Git smudges a blob before it converts it. `git-crypt diff` would then drop a file of under 22 bytes.
      const isSmudged =
        driver.includes('crypt') && commands.some((command) => command.driver === driver && command.kind === 'smudge');
      config[`diff.${driver}.textconv`] = isSmudged ? 'cat' : call;
      continue;
    }
    // A required driver must have both directions.
    config[`filter.${driver}.clean`] ??= 'cat';
    config[`filter.${driver}.smudge`] ??= 'cat';
    config[`filter.${driver}.${kind}`] = kind === 'process' ? call : `${escapePlaceholders(call)} %f`;
    config[`filter.${driver}.required`] = String(isRequired);
  }
  return config;
}
