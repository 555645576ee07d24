import { existsSync } from 'node:fs';
import { copyFile, link, mkdir, readFile, rename, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { RepoSpec } from '../../engine/spec.ts';
import type { Env } from '../process/spawn.ts';
import { runGit, tryGit } from './git.ts';
import { resolveCommonDir } from './remote.ts';
import { readTrackedAttributes } from './tracked-attributes.ts';
import type { Clone } from './types.ts';

export type Origin = Pick<RepoSpec, 'source' | 'isUrl'>;

/** Overrides the user's settings: the clone has its own LFS store, and a missing object stays a pointer file. */
export const LFS_CONFIG = { 'lfs.storage': 'lfs', 'lfs.skipDownloadErrors': 'true' };

/** Fetches the LFS objects of `commit` from the local store of `origin`, or from its server if it is a URL. */
export async function fetchLfsFiles(clone: Clone, commit: string, origin: Origin): Promise<void> {
  if (!(await readTrackedAttributes(clone, commit)).includes('filter=lfs')) return;
  // Without git-lfs, the user's checkout contains pointer files too.
  if ((await tryGit(clone.dir, ['lfs', 'install', '--local', '--skip-repo'], clone)).code !== 0) return;
  if (origin.isUrl) {
    await runGit(clone.dir, ['lfs', 'fetch', 'origin', commit], getServerOptions(clone, origin.source));
    return;
  }
  const listing = await runGit(clone.dir, ['lfs', 'ls-files', '--long', commit], clone);
  await linkObjects(
    listing.match(/^\w{64}/gm) ?? [],
    await resolveStore(origin.source, clone.env),
    getCloneStore(clone),
  );
}

/** Transfers the LFS objects that `commits` added to the source, so that it can check out any of them. */
export async function publishLfsFiles(clone: Clone, ...commits: string[]): Promise<void> {
  if (!existsSync(getCloneStore(clone))) return;
  const { source, isUrl, baseCommit } = clone.repo;
  const input = await runGit(clone.dir, ['rev-list', ...commits, `^${baseCommit}`], clone);
  const args = ['diff-tree', '--stdin', '-r', '-m', '--patch', '-G^oid sha256:'];
  const referencedIds = (await runGit(clone.dir, args, { ...clone, input })).match(
    /(?<=^\+oid sha256:)[0-9a-f]{64}$/gm,
  );
  const ids = [...new Set(referencedIds)].filter((id) => existsSync(getObjectPath(getCloneStore(clone), id)));
  if (ids.length === 0) return;
  if (isUrl) await runGit(clone.dir, ['lfs', 'push', '--object-id', 'origin', ...ids], getServerOptions(clone, source));
  else await linkObjects(ids, getCloneStore(clone), await resolveStore(source, clone.env));
}

/** The content of the LFS object `id` as text. Undefined if the clone lacks it, or if it is over `maxBytes`. */
export async function readLfsObject(clone: Clone, id: string, maxBytes: number): Promise<string | undefined> {
  const file = getObjectPath(getCloneStore(clone), id);
  return existsSync(file) && (await stat(file)).size <= maxBytes ? readFile(file, 'utf8') : undefined;
}

const getCloneStore = (clone: Clone) => join(clone.dir, 'lfs', 'objects');

const getObjectPath = (store: string, id: string) => join(store, id.slice(0, 2), id.slice(2, 4), id);

const getServerOptions = ({ env }: Clone, url: string) => ({
  env,
  config: { ...LFS_CONFIG, 'remote.origin.url': url },
});

async function resolveStore(directory: string, env: Env): Promise<string> {
  const { stdout } = await tryGit(directory, ['config', 'lfs.storage'], { env });
  return resolve(await resolveCommonDir(directory, env), stdout.trim() || 'lfs', 'objects');
}

async function linkObjects(ids: string[], fromStore: string, toStore: string): Promise<void> {
  for (const id of ids) {
    const [from, to] = [getObjectPath(fromStore, id), getObjectPath(toStore, id)];
    if (!existsSync(from) || existsSync(to)) continue;
    await mkdir(dirname(to), { recursive: true });
    // Hard links do not cross file systems.
    await link(from, to).catch(() => copyFile(from, `${to}.partial`).then(() => rename(`${to}.partial`, to)));
  }
}
