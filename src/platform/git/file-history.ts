// Finds the changes to a file that other people made, without relying on author names, which anybody can set.
import { basename, dirname } from 'node:path';
import type { Env } from '../process/spawn.ts';
import { readBlobs } from './blobs.ts';
import { runGit } from './git.ts';

/** The text of a file after a commit, and in each of that commit's parents. An absent file is ''. */
export interface FileChange {
  text: string;
  parentTexts: string[];
}

/** Reflog messages of commands that create a commit with a new author date, and of those that copy a commit. */
const AUTHORED = /^(commit( \((initial|merge)\))?|revert): /;
const COPIED = /^(commit [^:]*|cherry-pick|(rebase|pull)[^:]*\((pick|reword|edit|squash|fixup|continue)\)): /;
const FETCHED = /^(clone|fetch|pull)\b/;

const MAX_BLOB_BYTES = 2 * 2 ** 20;

/**
 * The changes to `file` by commits that were not written in its repository. `workingText` is its present content.
 * With `hasRemote`, the history of HEAD counts too, since a pruned or rewritten remote branch leaves its commits there.
 */
export async function listFetchedChanges(
  file: string,
  workingText: string,
  hasRemote: boolean,
  env: Env,
): Promise<FileChange[]> {
  const name = basename(file);
  const queryGit = (args: string[], lines?: string[]) =>
    runGit(dirname(file), args, { env, input: lines?.map((line) => `${line}\n`).join(''), encoding: 'latin1' });

  const reflog = await queryGit(['log', '-g', '--all', '--no-show-signature', '--format=%H%x00%ae %at%x00%gs']);
  const { localCommits, hasFetched } = parseReflog(reflog);
  const tips = ['--remotes', 'FETCH_HEAD', ...(hasRemote || hasFetched ? ['HEAD'] : [])];
  const listArgs = ['rev-list', '--ignore-missing', '--full-history', '--no-commit-header', '--format=%H %P'];
  const commits = splitLines(await queryGit([...listArgs, ...tips, '--', `:(literal)${name}`]))
    .map((line) => line.trim().split(' '))
    .filter(([commit = '']) => !localCommits.has(commit));
  if (commits.length === 0) return [];

  const revisions = [...new Set(commits.flat())];
  const objectNames = revisions.map((revision) => `${revision}:./${name}`);
  const blobIds = splitLines(await queryGit(['cat-file', '--batch-check'], objectNames)).map((line) => {
    const [, id, size] = /^(\w+) blob (\d+)$/.exec(line) ?? [];
    return id && Number(size) <= MAX_BLOB_BYTES ? id : '';
  });
  const uniqueIds = [...new Set(blobIds)].filter(Boolean);
  const blobs = await readBlobs({ dir: dirname(file), env }, uniqueIds);
  const blobTexts = new Map(uniqueIds.map((id, index) => [id, blobs[index]]));
  // Attributes such as `ident` and `filter` make a checked-out file differ from its blob.
  blobTexts.set((await queryGit(['hash-object', '--', name])).trim(), workingText);

  const texts = new Map(revisions.map((revision, index) => [revision, blobTexts.get(blobIds[index] ?? '')]));
  return commits.map((ids) => {
    const [text = '', ...parentTexts] = ids.map((id) => texts.get(id) ?? '');
    return { text, parentTexts };
  });
}

/** A copy, made by a rebase or an amend, keeps its author and author date, and is local only if its original is. */
function parseReflog(output: string): { localCommits: Set<string>; hasFetched: boolean } {
  const entries = splitLines(output).map((line) => {
    const [commit = '', authorship = '', message = ''] = line.split('\0');
    return { commit, authorship, message };
  });
  const authorships = new Set(entries.flatMap(({ authorship, message }) => (AUTHORED.test(message) ? authorship : [])));
  const localEntries = entries.filter(
    ({ authorship, message }) => authorships.has(authorship) && (AUTHORED.test(message) || COPIED.test(message)),
  );
  return {
    localCommits: new Set(localEntries.map(({ commit }) => commit)),
    hasFetched: entries.some(({ message }) => FETCHED.test(message)),
  };
}

const splitLines = (output: string): string[] => output.split('\n').filter(Boolean);
