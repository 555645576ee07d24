import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../../engine/step-report.ts';
import { isDirectory, readTextIfExists } from '../fs/files.ts';
import { listChanges } from './diff.ts';
import { runGit, runGitScript, toMessageArgument } from './git.ts';
import { updateRefs } from './refs.ts';
import type { Clone } from './types.ts';
import { listAgentEdits } from './worktree/edits.ts';
import { type Checkout, getCheckout, openPrivateGitDir, withRepair } from './worktree/git-dirs.ts';
import { getAgentStartTime, readWorktreeMetadata, type WorktreeMetadata } from './worktree/metadata.ts';

/**
 * Given the `written` files of `checkout` and its `ignored` entries, returns the files to commit. The names in
 * `written` and in the result have one character for each byte.
 */
export type EditFilter = (checkout: Checkout, written: string[], ignored: string[]) => Promise<string[]>;

interface SnapshotRequest {
  base: string;
  /** A second parent. */
  merges?: string;
  message: string;
  key: string;
  task: string;
  filter?: EditFilter;
}

export interface Snapshot {
  commit: string;
  tree: string;
  /** Relative to the base commit. */
  changes: Change[];
  /** Describes edits that were saved but cannot land. */
  errorMessage?: string;
  /** The refs under which those edits are saved. */
  submoduleEdits?: string[];
}

/** Takes the message and the parents, either of which may be empty. Prints the tree and the commit. */
const COMMIT_SCRIPT = `
[ ! -s "$GIT_DIR/deleted" ] || git update-index --force-remove -z --stdin <"$GIT_DIR/deleted"
[ ! -s "$GIT_DIR/written" ] || git update-index --add --remove --replace -z --stdin <"$GIT_DIR/written"
tree=$(git write-tree)
echo "$tree"
exec git commit-tree \${2:+-p "$2"} \${3:+-p "$3"} -m "$1" "$tree"`;

/**
 * Saves the agent's edits in the worktree `dir` as one commit on `base`, regardless of the git commands that it ran.
 */
export async function createSnapshot(clone: Clone, dir: string, request: SnapshotRequest): Promise<Snapshot> {
  const { base, key, task, message, filter } = request;
  const metadata = readWorktreeMetadata(dir);
  const edited: { path: string; ref: string }[] = [];
  for (const [index, { path, commit }] of metadata.submodules.entries()) {
    if (!isDirectory(join(dir, path))) continue;
    const ref = `refs/codearmy/submodule-edits/${key}/${index}`;
    const saved = await commitCheckout(clone, dir, metadata, path, {
      base: commit,
      message,
      refs: [ref],
      filter,
      onlyIfEdited: true,
    });
    if (saved) edited.push({ path, ref });
  }
  const refs = [`refs/codearmy/steps/${key}`, `refs/codearmy/work/${task}`];
  const saved = (await commitCheckout(clone, dir, metadata, '', { ...request, base, refs })) as Snapshot;
  if (edited.length === 0) return saved;
  const descriptions = edited.map(({ path, ref }) => `${path} (saved as ${ref})`).join(', ');
  const errorMessage = `Edits inside a submodule cannot land, because it is another repository: ${descriptions}.`;
  return { ...saved, errorMessage, submoduleEdits: edited.map(({ ref }) => ref) };
}

interface CommitRequest {
  base: string | undefined;
  merges?: string;
  message: string;
  refs: string[];
  filter?: EditFilter;
  onlyIfEdited?: boolean;
}

async function commitCheckout(
  clone: Clone,
  dir: string,
  metadata: WorktreeMetadata,
  path: string,
  request: CommitRequest,
) {
  const { base, merges, message, refs, filter, onlyIfEdited } = request;
  const checkout = getCheckout(clone, dir, path);
  const since = getAgentStartTime(dir);
  const head = readPreparedCommit(checkout) ?? base;
  // The agent's start time is the commit date, so that a retry creates the same commit.
  const options = { ...checkout.options, at: since };
  return withRepair(checkout, async (): Promise<Snapshot | undefined> => {
    openPrivateGitDir(clone, checkout, head);
    if (head && !existsSync(join(checkout.privateGitDir, 'index')))
      await runGit(checkout.dir, ['read-tree', head], options);
    const edits = await listAgentEdits(dir, checkout, metadata, since);
    const deleted = edits.filter((edit) => edit.isDeleted).map(({ rawPath }) => rawPath);
    const unfiltered = edits.filter((edit) => !edit.isDeleted && !edit.isIgnored).map(({ rawPath }) => rawPath);
    const ignored = edits.filter((edit) => edit.isIgnored).map((edit) => edit.path);
    const written = filter ? await filter(checkout, unfiltered, ignored) : unfiltered;
    if (onlyIfEdited && deleted.length + written.length === 0) return undefined;
    if (!path) deleted.push(...listRemovedSubmodules(dir, metadata));
    for (const [name, paths] of Object.entries({ deleted, written })) {
      const listFile = join(checkout.privateGitDir, name);
      rmSync(listFile, { force: true });
      if (paths.length > 0) writeFileSync(listFile, paths.map((rawPath) => `${rawPath}\0`).join(''), 'latin1');
    }
    // Batched fsync creates a temporary object directory, which is faster only for many files.
    const config = { ...options.config, 'core.fsyncMethod': written.length > 20 ? 'batch' : 'fsync' };
    const args = [toMessageArgument(message), base ?? '', merges ?? ''];
    const output = await runGitScript(checkout.dir, COMMIT_SCRIPT, args, { ...options, config });
    const [tree = '', commit = ''] = output.split('\n');
    const [changes] = await Promise.all([
      base ? listChanges(clone, base, commit) : [],
      updateRefs(clone, Object.fromEntries(refs.map((ref) => [ref, commit]))),
    ]);
    return { commit, tree, changes };
  });
}

function readPreparedCommit({ privateGitDir }: Checkout): string | undefined {
  const file = join(privateGitDir, 'HEAD');
  return readTextIfExists(file)?.match(/^[0-9a-f]{40,}/)?.[0];
}

function listRemovedSubmodules(dir: string, { submodules }: WorktreeMetadata): string[] {
  return submodules
    .filter(({ path }) => !isDirectory(join(dir, path)))
    .map(({ path }) => Buffer.from(path).toString('latin1'));
}
