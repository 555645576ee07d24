import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Role } from '../engine/roles.ts';
import type { Config, RepoSpec, RunSpec } from '../engine/spec.ts';
import { isSecretName } from '../lib/secret-name.ts';
import { listDirectory } from '../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../platform/fs/json-file.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { lazyRequire } from '../platform/lazy-require.ts';
import type { Env } from '../platform/process/spawn.ts';
import { readCredentialFile } from './credential-files.ts';

export const MASK = '********';
/** A command is stored with secrets masked, and would be run with the mask. */
export const SECRET_IN_COMMAND = 'A command holds the value of a secret. Name its environment variable instead.';

type CopySource = Pick<RepoSpec, 'source' | 'copy'>;

const Variables = z.record(z.string(), z.string());
const StoredSecrets = z.object({ secrets: z.array(z.string()) });
const StoredShellEnv = StoredSecrets.extend({ env: Variables });
const StoredRoleEnv = StoredSecrets.extend({ envs: z.record(z.string(), z.array(Variables)) });

/** Stores the environment of the run's agents and checks until the run ends. */
export function saveShellEnv(paths: RunPaths, env: Env, secretEnv: Env): Promise<void> {
  return writeJson(paths.shellEnv, { env, secrets: mergeStoredSecrets(paths.shellEnv, [env, secretEnv]) }, 0o600);
}

/**
 * Call it before the `ended` event, and `removeRetiredShellEnv` after. A run that crashes in between still has its
 * environment, and a command that immediately reopens the run does not lose the one that it saves.
 */
export function retireShellEnv(paths: RunPaths): void {
  removePartialSecrets(paths);
  if (existsSync(paths.shellEnv)) renameSync(paths.shellEnv, paths.retiredShellEnv);
}

export const removeRetiredShellEnv = (paths: RunPaths): void => rmSync(paths.retiredShellEnv, { force: true });

/** Permanently removes all of the run's secrets. */
export function removeSecrets(paths: RunPaths): void {
  deleteShellEnv(paths);
  for (const path of [paths.roleEnv, paths.chatSecrets, paths.forgeToken, paths.callSecrets, paths.sessions])
    rmSync(path, { recursive: true, force: true });
}

/** A killed atomic write leaves its temporary file, whose name is the target's with a numeric suffix. */
function removePartialSecrets({ home, shellEnv, roleEnv, chatSecrets, forgeToken }: RunPaths): void {
  for (const file of listDirectory(home.secrets).map((name) => join(home.secrets, name))) {
    const target = /^(.+)\.\d+$/s.exec(file)?.[1];
    if (target && [shellEnv, roleEnv, chatSecrets, forgeToken].includes(target)) rmSync(file, { force: true });
  }
}

export function deleteShellEnv(paths: RunPaths): void {
  retireShellEnv(paths);
  removeRetiredShellEnv(paths);
}

/**
 * Stores the variables of roles and resources outside the record, and returns `spec` without them. Secrets of
 * `secretEnv` that appear in `spec` or `plan` are stored too, so that they stay masked after the run ends.
 */
export async function saveRoleEnv(paths: RunPaths, spec: RunSpec, secretEnv: Env, plan?: object): Promise<RunSpec> {
  const strippedSpec = stripRoleEnv(spec);
  const inputJson = JSON.stringify([strippedSpec, plan]);
  const inlineSecrets = extractSecrets([secretEnv]).filter((secret) => inputJson.includes(secret));
  const envs = getConfiguredEnvs(spec.config);
  const secrets = mergeStoredSecrets(paths.roleEnv, [...Object.values(envs).flat(), ...readCopiedFiles(spec.repos)]);
  await writeJson(paths.roleEnv, { envs, secrets: sortLongestFirst([...secrets, ...inlineSecrets]) }, 0o600);
  return strippedSpec;
}

/** Also masks the `notify` command, which `saveChatSecrets` stores. */
export const stripRoleEnv = (spec: RunSpec): RunSpec =>
  mapRoleEnv({ ...spec, config: { ...spec.config, notify: spec.config.notify && MASK } }, () => ({}));

/** The spec as it was before `saveRoleEnv`. */
export const restoreRoleEnv = (paths: RunPaths, spec: RunSpec): RunSpec => mapRoleEnv(spec, loadSecrets(paths).roleEnv);

export const maskText = (text: string, secrets: string[]): string =>
  secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);

export function loadSecrets(paths: RunPaths) {
  const shell =
    readJsonIfExists(paths.shellEnv, StoredShellEnv) ?? readJsonIfExists(paths.retiredShellEnv, StoredShellEnv);
  const roles = readJsonIfExists(paths.roleEnv, StoredRoleEnv);
  const values = sortLongestFirst([...(shell?.secrets ?? []), ...(roles?.secrets ?? [])]);
  const redact = (text: string): string => maskText(text, values);
  return {
    shellEnv: shell?.env,
    roleEnv: (role: Role, agentIndex: number): Env => roles?.envs[role]?.[agentIndex] ?? {},
    resourceEnv: (name: string): Env => roles?.envs[getResourceKey(name)]?.[0] ?? {},
    values,
    redact,
    redactAll: <T>(value: T): T =>
      JSON.parse(JSON.stringify(value), (_, item) => (typeof item === 'string' ? redact(item) : item)),
  };
}
export type Secrets = ReturnType<typeof loadSecrets>;

/** The secrets that a run will have, if it is started with `secretEnv`. */
export const listNewRunSecrets = (secretEnv: Env, config: Config, repos: CopySource[]): string[] =>
  sortLongestFirst(
    extractSecrets([secretEnv, ...Object.values(getConfiguredEnvs(config)).flat(), ...readCopiedFiles(repos)]),
  );

/** One secret may contain another, so the longer must be masked first. */
export const sortLongestFirst = (secrets: string[]): string[] =>
  [...new Set(secrets)].sort((a, b) => b.length - a.length);

const getConfiguredEnvs = ({ roles, resources = {} }: Config): Record<string, Env[]> =>
  Object.fromEntries([
    ...Object.entries(roles).map(([role, agents]) => [role, agents.map(({ env }) => env)]),
    ...Object.entries(resources).map(([name, { env }]) => [getResourceKey(name), [env]]),
  ]);

/** An agent that started before `resume` changed the secrets still has the previous ones. */
const mergeStoredSecrets = (file: string, envs: Env[]): string[] => [
  ...new Set([...(readJsonIfExists(file, StoredSecrets)?.secrets ?? []), ...extractSecrets(envs)]),
];

function mapRoleEnv(spec: RunSpec, getEnv: (role: Role, agentIndex: number) => Env): RunSpec {
  const { config } = spec;
  const roles = Object.entries(config.roles).map(([role, agents]) => [
    role,
    agents.map((agent, i) => ({ ...agent, env: getEnv(role, i) })),
  ]);
  const resources = Object.entries(config.resources ?? {}).map(([name, resource]) => [
    name,
    { ...resource, env: getEnv(getResourceKey(name), 0) },
  ]);
  return { ...spec, config: { ...config, roles: Object.fromEntries(roles), resources: Object.fromEntries(resources) } };
}

const getResourceKey = (name: string): string => `resource:${name}`;

/** Masking a path, a number or a word such as "postgres" would garble plans and logs, and hide nothing. */
const NON_SECRET_VALUE = /^(.{0,7}|~\/.*|\d+|[a-z]{1,15})$/s;

export function extractSecrets(envs: Env[]): string[] {
  return (
    envs
      .flatMap(Object.entries<string>)
      .map(([name, value]) => (isSecretName(name) ? value : (value.match(/:\/\/[^:/@]*:([^/@]+)@/)?.[1] ?? '')))
      .filter((value) => !NON_SECRET_VALUE.test(value) && !(value.startsWith('/') && existsSync(value)))
      // The CLIs print JSON, where a quote or a newline is escaped.
      .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
  );
}

const readCopiedFiles = (repos: CopySource[]): Env[] => repos.flatMap(listCopiedFiles).flatMap(readCredentialFile);

/** An entry of `copy` is a path, a directory or a glob. */
function listCopiedFiles({ source, copy }: CopySource): string[] {
  if (copy.length === 0) return [];
  const { globSync }: typeof import('tinyglobby') = lazyRequire('tinyglobby');
  const options = { cwd: source, absolute: true, dot: true, ignore: ['**/{node_modules,.git}/**'] };
  return [...copy.map((file) => join(source, file)), ...globSync(copy, options)];
}

/** The returned function loads the run's secrets on each call, so they are current and unread until needed. */
export const createRedactor = (paths: RunPaths) => (text: string) => loadSecrets(paths).redact(text);
