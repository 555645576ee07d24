import { resolveTree } from './diff.ts';
import { withFilteredMerge } from './filters/merge.ts';
import { getStdoutOrThrow, toMessageArgument, tryGitScript } from './git.ts';
import { getMergeSettings, MERGE_TREE_COMMAND } from './rebase.ts';
import { signUnattended } from './signing.ts';
import type { Clone } from './types.ts';

/** A queued change: `commit`, based on `base`. */
export interface Candidate {
  task: string;
  base: string;
  commit: string;
  message: string;
  /** The head of the base branch, if this change merges it. */
  merges?: string;
}

/** The result after `candidate` and all preceding candidates have landed. */
export interface ChainEntry {
  candidate: Candidate;
  commit: string;
  /** Set if `candidate` conflicted in `paths`, and `commit` was applied in its place. */
  resolution?: { commit: string; paths: string[] };
}

/** Takes the tip, its tree, and three arguments for each candidate. Prints the new tip or `conflict` for each. */
const CHAIN_SCRIPT = `
tip=$1 tree=$2; shift 2
while [ $# -gt 0 ]; do
  commit=$1 merges=$2 message=$3; shift 3
  merged=$(git ${MERGE_TREE_COMMAND} "$tip" "$commit") || { [ $? = 1 ] || exit 2; echo conflict; continue; }
  if [ -n "$merges" ] && git merge-base --is-ancestor "$merges" "$tip"; then merges=; fi
  if [ "$commit" = "$merges" ] && git merge-base --is-ancestor "$tip" "$merges"; then
    tip=$merges
  elif [ -n "$merges" ]; then
    tip=$(git commit-tree -p "$tip" -p "$merges" -m "$message" "$merged")
  elif [ "$merged" != "$tree" ]; then
    tip=$(git commit-tree -p "$tip" -m "$message" "$merged")
  fi
  tree=$merged
  echo "$tip"
done`;

/** Applies `candidates` to `tip` in order, skipping those that conflict. A repeat returns the same commits. */
export async function buildChain(
  clone: Clone,
  tip: string,
  candidates: Candidate[],
  at: number,
): Promise<ChainEntry[]> {
  const args = candidates.flatMap(({ commit, merges, message }) => [commit, merges ?? '', toMessageArgument(message)]);
  const tipTree = await resolveTree(clone, tip);
  // Conflicted trees are discarded here, so the marker labels do not matter.
  const exited = await withFilteredMerge(
    clone,
    { ours: tip, theirs: 'theirs' },
    getMergeSettings(clone, at),
    (cwd, settings) => tryGitScript(cwd, CHAIN_SCRIPT, [tip, tipTree, ...args], settings),
  );
  const lines = getStdoutOrThrow(exited).split('\n');
  const chain = candidates.flatMap((candidate, index) => {
    const commit = lines[index];
    return commit && commit !== 'conflict' ? [{ candidate, commit }] : [];
  });
  const last = chain.at(-1)?.commit ?? tip;
  const getSigned = await signUnattended(clone, last, [tip, ...candidates.flatMap(({ merges }) => merges ?? [])]);
  return chain.map((entry) => ({ ...entry, commit: getSigned(entry.commit) }));
}
