import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readConfigEntries } from './config.ts';
import { runGit, tryGit } from './git.ts';
import { fetchLfsFiles, type Origin } from './lfs.ts';
import { unlockRefs } from './refs.ts';
import { fetchCommit } from './remote.ts';
import type { Clone } from './types.ts';

/**
 * Fetches the submodule commits of `commit` into `clone` itself, so that a submodule is one more checkout of it. An
 * unreachable submodule stays an empty directory, as it does for a user without access to it.
 */
export async function fetchSubmodules(clone: Clone, commit: string, parent: Origin): Promise<void> {
  const args = ['--blob', `${commit}:.gitmodules`, '--get-regexp', '^submodule\\..*\\.(path|url)$'];
  const settings = new Map(await readConfigEntries(clone.dir, args, clone.env));
  for (const [key, path] of settings) {
    if (!key.endsWith('.path')) continue;
    const section = key.slice(0, -'.path'.length);
    const [, pinnedCommit] =
      /^160000 commit (\w+)/.exec(await runGit(clone.dir, ['ls-tree', commit, '--', path], clone)) ?? [];
    if (!pinnedCommit) continue;
    const url = await resolveSubmoduleUrl(clone, settings.get(`${section}.url`) ?? '', parent);
    const localCheckout = join(parent.source, path);
    const local =
      !parent.isUrl && existsSync(join(localCheckout, '.git')) ? [{ source: localCheckout, isUrl: false }] : [];
    const origin = await fetchFromAny(clone, pinnedCommit, [...local, { source: url, isUrl: true }]);
    if (!origin) continue;
    // These settings make `git submodule update --init` in a setup command a no-op.
    unlockRefs(clone, ['config']);
    await runGit(clone.dir, ['config', '--', `${section}.url`, settings.get(`${section}.url`) ?? ''], clone);
    await runGit(clone.dir, ['config', `${section}.active`, 'true'], clone);
    await fetchLfsFiles(clone, pinnedCommit, origin);
    await fetchSubmodules(clone, pinnedCommit, origin);
  }
}

async function fetchFromAny(clone: Clone, pinnedCommit: string, origins: Origin[]): Promise<Origin | undefined> {
  for (const origin of origins) {
    const failed = await fetchCommit(
      { ...clone, isUntrustedLocation: origin.isUrl },
      pinnedCommit,
      origin.source,
    ).catch(() => true);
    if (!failed) return origin;
  }
  return undefined;
}

/** Resolves a relative `url` against the origin URL of `parent`. */
async function resolveSubmoduleUrl(clone: Clone, url: string, parent: Origin): Promise<string> {
  if (!/^\.\.?\//.test(url)) return url;
  const upstream = parent.isUrl ? '' : (await tryGit(parent.source, ['config', 'remote.origin.url'], clone)).stdout;
  let result = (upstream.trim() || parent.source).replace(/\/$/, '');
  for (const part of url.split('/')) {
    if (part === '..') result = result.replace(/\/?[^/:]+$/, '');
    else if (part !== '.') result += result.endsWith(':') ? part : `/${part}`;
  }
  return result;
}
