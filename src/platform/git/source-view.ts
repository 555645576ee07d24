// The refs and settings of the user's repository, as agents and checks see them. They are stored apart from the clone's
// own, so that they cannot affect codearmy's git commands.
import { join } from 'node:path';
import * as z from 'zod';
import { shortenRef } from '../../lib/text.ts';
import { readJsonIfExists, writeJson } from '../fs/json-file.ts';
import { type ConfigEntry, readConfigEntries } from './config.ts';
import { runGit, stripCredentials, tryGit } from './git.ts';
import { copyAvailableObjects, findPromisorRemote } from './partial-clone.ts';
import { FETCH_ARGS, listRefs } from './remote.ts';
import type { Clone } from './types.ts';

export const SourceView = z.object({
  /** Object ids by ref name. */
  refs: z.record(z.string(), z.string()),
  /** Target refs by ref name. */
  symbolicRefs: z.record(z.string(), z.string()),
  config: z.array(z.tuple([z.string(), z.string()])),
});
export type SourceView = z.infer<typeof SourceView>;

const SHARED_REF = /^refs\/(heads|tags|remotes|notes)\/[^^]+$/;

/** Settings that describe the layout of the user's repository, that the clone has already, or that may be secret. */
const EXCLUDED_KEYS = [
  /^core\.(bare|worktree|repositoryformatversion|hookspath|fsmonitor|sparse\w+|splitindex|untrackedcache|sshcommand)$/,
  /^(extensions|include|includeif|index|filter|lfs|submodule|url|http|credential|gpg|sendemail|imap|maintenance)\./,
  /^remote\..+\.(?!(url|fetch|promisor|partialclonefilter)$)[^.]+$/,
  /(token|pass|password|secret|key)$/,
];

/** Not a directory, so git cannot push to it. */
const DISABLED_PUSH_URL = '/dev/null/codearmy-disables-push/';

const getViewFile = (clone: Clone) => join(clone.dir, 'source-view.json');

export const readSourceView = (clone: Clone): SourceView | undefined =>
  readJsonIfExists(getViewFile(clone), SourceView);

export const writeSourceView = (clone: Clone, view: SourceView): Promise<void> => writeJson(getViewFile(clone), view);

/** Saves the current refs and settings of the source. A ref whose objects cannot be fetched is omitted. */
export async function importSourceView(clone: Clone): Promise<void> {
  const { source, isUrl } = clone.repo;
  const patterns = ['HEAD', ...['heads', 'tags', 'remotes', 'notes'].map((namespace) => `refs/${namespace}/*`)];
  const [listing, config] = await Promise.all([listRefs(source, patterns, clone.env), readSharedConfig(clone)]);
  const entries = [...listing].filter(([name]) => SHARED_REF.test(name));
  if (isUrl) {
    const toRemoteRef = (name: string) => name.replace(/^(refs\/heads\/|(?=HEAD))/, 'refs/remotes/origin/');
    const branches = [...listing].filter(([name]) => /^(refs\/heads\/|HEAD)/.test(name));
    for (const [name, value] of branches) entries.push([toRemoteRef(name), toRemoteRef(value)]);
  }
  const directRefs = entries.filter(([name]) => !name.endsWith('@'));
  const missingIds = await fetchObjects(clone, [...new Set(directRefs.map(([, id]) => id))]);
  const symbolicRefs = entries.flatMap(([name, target]) => (name.endsWith('@') ? [[name.slice(0, -1), target]] : []));
  await writeSourceView(clone, {
    refs: Object.fromEntries(directRefs.filter(([, id]) => !missingIds.includes(id))),
    symbolicRefs: Object.fromEntries(symbolicRefs),
    config,
  });
}

/** Those of `ids` that the clone lacks. */
async function listMissingObjects(clone: Clone, ids: string[]): Promise<string[]> {
  const input = ids.map((id) => `${id}\n`).join('');
  return (
    (await runGit(clone.dir, ['cat-file', '--batch-check'], { ...clone, input })).match(/^\w+(?= missing$)/gm) ?? []
  );
}

/** Fetches `ids` from the source, and returns those that are still missing. */
async function fetchObjects(clone: Clone, ids: string[]): Promise<string[]> {
  const missingIds = await listMissingObjects(clone, ids);
  if (missingIds.length === 0) return [];
  if (await findPromisorRemote(clone)) await copyAvailableObjects(clone, missingIds).catch(() => undefined);
  else {
    const args = [...FETCH_ARGS, '--update-shallow', '--stdin', '--', clone.repo.source];
    await tryGit(clone.dir, args, { ...clone, input: `${missingIds.join('\n')}\n` });
  }
  return listMissingObjects(clone, missingIds);
}

async function readSharedConfig({ repo, env }: Clone): Promise<ConfigEntry[]> {
  const base = shortenRef(repo.baseRef ?? 'HEAD');
  const entries: ConfigEntry[] = repo.isUrl
    ? [
        ['remote.origin.url', repo.source],
        ['remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*'],
        [`branch.${base}.remote`, 'origin'],
        [`branch.${base}.merge`, `refs/heads/${base}`],
      ]
    : await readConfigEntries(repo.source, ['--local', '--includes', '--list'], env);
  return entries
    .filter(([key]) => !EXCLUDED_KEYS.some((pattern) => pattern.test(key)))
    .flatMap(([key, text]): ConfigEntry[] => {
      const value = stripCredentials(text);
      if (!/^remote\..+\.url$/.test(key)) return [[key, value]];
      return [
        [key, value],
        [key.replace(/url$/, 'pushurl'), DISABLED_PUSH_URL],
        [`url.${DISABLED_PUSH_URL}.pushinsteadof`, value],
      ];
    });
}
