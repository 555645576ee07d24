import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { getStdoutOrThrow, requestGit, runGit, tryGit } from './git.ts';
import type { Clone } from './types.ts';

export const RESULT_REF = 'refs/codearmy/result';

/** Points to the signed copy of the unsigned `commit`. */
export const getSignedRef = (commit: string): string => `refs/codearmy/signed/${commit}`;

/** The unsigned commit of which `commit` is the signed copy, if it is one. */
export async function findUnsignedOriginal(clone: Clone, commit: string): Promise<string | undefined> {
  const args = ['for-each-ref', '--count=1', '--format=%(refname:lstrip=-1)', `--points-at=${commit}`];
  return (await runGit(clone.dir, [...args, getSignedRef('')], clone)).trim() || undefined;
}

/** Points each ref in `commits` to its commit, in one transaction. Rejects if a ref of `expected` is at another commit. */
export async function updateRefs(
  clone: Clone,
  commits: Record<string, string>,
  expected: Record<string, string> = {},
): Promise<void> {
  unlockRefs(clone, Object.keys(commits));
  const updates = Object.entries(commits).map(([ref, commit]) => `update ${ref}\0${commit}\0${expected[ref] ?? ''}\0`);
  const input = `start\0${updates.join('')}commit\0`;
  await requestGit(clone.dir, ['update-ref', '--stdin', '-z'], { ...clone, input, terminator: 'commit: ok\n' });
}

/** Each of `refs` has one writer at a time, so an existing lock file was left by a crash. */
export function unlockRefs(clone: Clone, refs: string[]): void {
  for (const ref of refs) rmSync(join(clone.dir, `${ref}.lock`), { force: true });
}

/** Whether `commit` is `descendant` or one of its ancestors. False if the clone lacks either commit. */
export async function containsCommit(clone: Clone, descendant: string, commit: string): Promise<boolean> {
  const result = await tryGit(clone.dir, ['merge-base', '--is-ancestor', commit, descendant], clone);
  if (result.code === 1 || /not a valid (commit|object) name/i.test(result.stderr)) return false;
  getStdoutOrThrow(result);
  return true;
}

/** Undefined if the commits share no history, or the clone lacks one. */
export const findMergeBase = async (clone: Clone, left: string, right: string): Promise<string | undefined> =>
  (await tryGit(clone.dir, ['merge-base', left, right], clone)).stdout.trim() || undefined;
