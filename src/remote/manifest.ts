// A run's settings, as the coordinator sends them and as another host applies them. They contain no secret.
import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { type AgentSpec, BaseRunSpec, type RunSpec } from '../engine/spec.ts';
import { patch } from '../lib/patch.ts';
import { isWithin, readTextIfExists } from '../platform/fs/files.ts';
import { runGit, splitNulSeparated, stripCredentials, tryGit } from '../platform/git/git.ts';
import type { Clone } from '../platform/git/types.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import type { RunRecord } from '../store/run-record.ts';
import { loadSecrets, MASK, restoreRoleEnv, SECRET_IN_COMMAND } from '../store/secrets.ts';
import { getPathPrefixes } from './path-prefixes.ts';
import { packSourceView, SentView, unpackSourceView } from './sent-view.ts';
import { PathPrefixes } from './snapshot-ref.ts';

export const Manifest = z.object({
  /** Keeps the fields of the run's kind, which are validated when the replica's record is opened. */
  spec: BaseRunSpec.loose(),
  places: PathPrefixes,
  userHome: z.string(),
  /** By repository: the git settings that affect the content of a checkout, and the refs that checks read. */
  checkouts: z.record(z.string(), z.object({ settings: z.array(z.string()), exclude: z.string(), view: SentView })),
});
export type Manifest = z.infer<typeof Manifest>;

export async function createManifest(
  { spec: storedSpec, paths, state }: RunRecord,
  clones: Clone[],
): Promise<Manifest> {
  const { redact } = loadSecrets(paths);
  const redactValue = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value), (_, field) =>
      typeof field === 'string' ? stripCredentials(redact(field)) : field,
    );
  // No other host uses a repository's URL. A command would run with its secret masked, and fail.
  const repos = storedSpec.repos.map((repo) => ({ ...repo, source: '' })) as RunSpec['repos'];
  const settings = { ...storedSpec, repos, title: '', objective: '', constraints: [], instructions: [], notes: [] };
  if (JSON.stringify(redactValue(settings)) !== JSON.stringify(settings)) throw new Error(SECRET_IN_COMMAND);
  const roles = mapRoleEnvValues(restoreRoleEnv(paths, storedSpec), (value) =>
    redactValue(value) === value ? value : MASK,
  );
  const spec = { ...redactValue({ ...storedSpec, repos }), config: { ...storedSpec.config, roles } };

  const checkouts: Manifest['checkouts'] = {};
  for (const clone of clones) {
    const args = ['config', '--local', '-z', '--get-regexp', '^(core\\.(autocrlf|eol)$|submodule\\.)'];
    const settings = splitNulSeparated((await tryGit(clone.dir, args, clone)).stdout);
    const exclude = readTextIfExists(join(clone.dir, 'info', 'exclude')) ?? '';
    const base = state.repos[clone.repo.name]?.base ?? clone.repo.baseCommit;
    checkouts[clone.repo.name] = { settings, exclude, view: await packSourceView(clone, base) };
  }
  return { spec, places: getPathPrefixes(paths), userHome: homedir(), checkouts };
}

/** The directory in which the user puts the files that the `copy` setting of `repo` names. */
const getCopyDirectory = (home: HomePaths, repo: string): string => join(home.root, '.copy', repo);

/** Returns the spec with this host's paths and secrets. A missing secret stays masked. */
export function localizeSpec({ spec: sourceSpec, userHome }: Manifest, home: HomePaths): RunSpec {
  const spec = structuredClone(sourceSpec);
  const { sandbox, roles } = spec.config;
  const localizePath = (path: string) =>
    isWithin(path, userHome) ? join(homedir(), path.slice(userHome.length)) : path;
  if (sandbox) patch(sandbox, { write: sandbox.write.map(localizePath), hide: sandbox.hide.map(localizePath) });
  for (const repo of spec.repos)
    patch(repo, { source: getCopyDirectory(home, repo.name), isUrl: repo.copy.length === 0 });
  for (const [role, agents] of Object.entries(roles)) {
    for (const [agentIndex, agent] of agents.entries()) {
      for (const [name, variable] of listRequiredSecrets(role, agentIndex, agent))
        agent.env[name] = process.env[variable] || MASK;
    }
  }
  return spec;
}

/** Pairs each masked variable of `env` with the name of the worker's variable that supplies its value. */
export const listRequiredSecrets = (role: string, agentIndex: number, { env }: AgentSpec): [string, string][] =>
  Object.keys(env)
    .filter((name) => env[name]?.includes(MASK))
    .map((name) => [name, ['CODEARMY_SECRET', role, agentIndex, name].filter(Boolean).join('_')])
    .map(([name = '', variable = '']) => [name, variable.toUpperCase().replace(/\W/g, '_')]);

export async function applyCheckoutSettings(clone: Clone, { checkouts }: Manifest): Promise<void> {
  const { settings = [], exclude = '', view } = checkouts[clone.repo.name] ?? {};
  for (const setting of settings) await runGit(clone.dir, ['config', '--', ...setting.split('\n')], clone);
  mkdirSync(join(clone.dir, 'info'), { recursive: true });
  writeFileSync(join(clone.dir, 'info', 'exclude'), exclude);
  if (view) await unpackSourceView(clone, view);
}

function mapRoleEnvValues({ config }: RunSpec, transform: (value: string) => string): RunSpec['config']['roles'] {
  const roles = structuredClone(config.roles);
  for (const { env } of Object.values(roles).flat()) {
    for (const [name, value] of Object.entries(env)) env[name] = transform(value);
  }
  return roles;
}
