import { splitNulSeparated, tryGit } from './git.ts';
import type { Clone } from './types.ts';

/** A key, with its section and name in lower case, and a value. A key can occur more than once: the last one wins. */
export type ConfigEntry = [key: string, value: string];

/** The directory in which git reads the configuration that applies to the user's repository. */
export const getConfigDirectory = ({ isUrl, source }: Pick<Clone['repo'], 'isUrl' | 'source'>): string =>
  isUrl ? '/' : source;

/** The output of `git config` with `args` in `directory`. A key without a value is `true`. */
export async function readConfigEntries(directory: string, args: string[], env: Clone['env']): Promise<ConfigEntry[]> {
  const { stdout } = await tryGit(directory, ['config', '-z', ...args], { env });
  return splitNulSeparated(stdout).map((entry) => {
    const [key = '', value = 'true'] = entry.split(/\n(.*)/s, 2);
    return [key, value];
  });
}

/** The text of a git configuration file. */
export function formatConfigFile(entries: ConfigEntry[]): string {
  const quoteValue = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const sections = entries.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${quoteValue(subsection)}`;
    return `[${header}]\n\t${name} = ${quoteValue(value)}\n`;
  });
  return sections.join('');
}

/** The settings in `scope` of the repository at `directory` that affect the contents of a checkout. */
export const readCheckoutSettings = (directory: string, scope: string[], env: Clone['env']): Promise<ConfigEntry[]> =>
  readConfigEntries(directory, [...scope, '--get-regexp', '^core\\.(autocrlf|eol|excludesfile|attributesfile)$'], env);
