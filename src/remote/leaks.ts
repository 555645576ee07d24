import { runGit } from '../platform/git/git.ts';
import type { Clone } from '../platform/git/types.ts';

/** Whether a commit between `knownCommits` and `commits` adds one of `secrets`. A commit cannot be masked. */
export async function addsSecret(
  clone: Clone,
  commits: string[],
  knownCommits: string[],
  secrets: string[],
): Promise<boolean> {
  if (secrets.length === 0 || commits.length === 0) return false;
  const flags = ['--format=', '--text', '-U0', '--diff-merges=first-parent'];
  const rawOutputFlags = ['--no-ext-diff', '--no-textconv', '--no-show-signature'];
  const input = [...commits, ...knownCommits.map((commit) => `^${commit}`)].join('\n');
  const patch = await runGit(clone.dir, ['log', ...rawOutputFlags, ...flags, '--ignore-missing', '--stdin'], {
    ...clone,
    input: `${input}\n`,
  });
  const addedText = patch.match(/(?<=(^|\n)\+)[^\n]*/g)?.join('\n') ?? '';
  return secrets.some((secret) => addedText.includes(secret));
}
