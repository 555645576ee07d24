import { normalizeProjectPath } from '../../config/forge.ts';
import { FORGE_IDS, type ForgeConfig, type ForgeId } from '../../engine/forges.ts';
import type { RepoSpec } from '../../engine/spec.ts';
import { InputError } from '../../lib/errors.ts';
import { tryGit } from '../../platform/git/git.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { FORGE_PROVIDERS } from './index.ts';

type Repository = Pick<RepoSpec, 'name' | 'source' | 'isUrl' | 'baseRef'>;

/**
 * Finds the forge project that is the remote of `repo`. Only a forge's public host, or one that the user has named or
 * logged in to, is recognised, because the token is sent there. `configuredUrls` are the settings' `url` values.
 */
export async function detectForge(
  repo: Repository,
  configuredUrls: Partial<Record<ForgeId, string>>,
  env: NodeJS.ProcessEnv,
): Promise<ForgeConfig> {
  const urls = repo.isUrl ? [repo.source] : await readRemoteUrls(repo, env as Env);
  const remotes = urls.flatMap((url) => parseRemoteUrl(url) ?? []);
  for (const { hostname, path } of remotes) {
    for (const id of FORGE_IDS) {
      const url = await FORGE_PROVIDERS[id].findSiteUrl(hostname, configuredUrls[id], env);
      if (!url) continue;
      // An instance may be served under a path, which only its HTTP remotes include.
      const prefix = `${new URL(url).pathname.slice(1)}/`;
      return { id, url, project: path.startsWith(prefix) ? path.slice(prefix.length) : path };
    }
  }
  const [remote] = remotes;
  if (!remote) throw new InputError(`${repo.name} has no remote on a forge. Add one with: git remote add origin URL`);
  const keys = FORGE_IDS.map((id) => `${id}.url`).join(' or ');
  throw new InputError(
    `The remote of ${repo.name} is on ${remote.hostname}, which is not a known forge. ` +
      `Set ${keys} to its address in the home's config.yaml.`,
  );
}

/** The URL of the base branch's remote, else of `origin` or the first remote: as written, and after `insteadOf`. */
async function readRemoteUrls({ source, baseRef }: Repository, env: Env): Promise<string[]> {
  const readOutput = async (...args: string[]) => (await tryGit(source, args, { env })).stdout.trim();
  const names = (await readOutput('remote')).split('\n');
  const baseRemote =
    baseRef?.match(/^refs\/remotes\/([^/]+)\//)?.[1] ??
    (await readOutput('config', '--get', `branch.${baseRef?.replace('refs/heads/', '')}.remote`));
  const name = [baseRemote, 'origin', ...names].find((candidate) => candidate && names.includes(candidate));
  if (!name) return [];
  return Promise.all([readOutput('config', '--get', `remote.${name}.url`), readOutput('remote', 'get-url', name)]);
}

/** Accepts URLs and git's `user@host:path` form. Returns undefined for a local path. */
function parseRemoteUrl(text: string): { hostname: string; path: string } | undefined {
  const address = text.includes('://') ? text : text.replace(/^([^/:]+):\/?/, 'ssh://$1/');
  if (!URL.canParse(address)) return undefined;
  const { hostname, pathname } = new URL(address);
  const path = normalizeProjectPath(pathname);
  return hostname && /^[\w.+-]+(\/[\w.+-]+)+$/.test(path) ? { hostname: hostname.toLowerCase(), path } : undefined;
}
