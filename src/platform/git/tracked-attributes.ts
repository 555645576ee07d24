import { tryGit } from './git.ts';
import type { Clone } from './types.ts';

export const ATTRIBUTES_PATHSPEC = ':(glob)**/.gitattributes';

const GREP_OPTIONS = ['-h', '--text', '--no-line-number', '--no-column', '--no-color', '--fixed-strings'];

/** The search reads every tree of the commit, and an import needs it three times. */
const lastSearches = new WeakMap<Clone, { commit: string; lines: string }>();

/** The lines of the attributes files of `commit` that may name a filter or a merge driver. */
export async function readTrackedAttributes(clone: Clone, commit: string): Promise<string> {
  const lastSearch = lastSearches.get(clone);
  if (lastSearch?.commit === commit) return lastSearch.lines;
  const args = ['grep', ...GREP_OPTIONS, '-e', 'filter=', '-e', 'merge', commit, '--', ATTRIBUTES_PATHSPEC];
  const { stdout, stderr } = await tryGit(clone.dir, args, clone);
  if (!stderr) lastSearches.set(clone, { commit, lines: stdout });
  return stdout;
}
