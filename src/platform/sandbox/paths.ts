import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import which from 'which';
import type { Env } from '../process/spawn.ts';

export const TEMP_VARIABLES = ['TMPDIR', 'TMP', 'TEMP', 'CLAUDE_CODE_TMPDIR'];

export const getUserHome = (env: Env): string => env.HOME || homedir();

/** Hidden by the sandbox, except from an agent whose key helper or cloud provider reads them. */
export function getCredentialPaths(env: Env): string[] {
  return [
    ...joinEach(
      getUserHome(env),
      '.aws',
      '.azure',
      '.gnupg',
      '.password-store',
      '.vault-token',
      '.local/share/keyrings',
    ),
    ...joinEach(getConfigHome(env), 'gcloud', 'gh', 'op'),
    ...joinEach(env.XDG_RUNTIME_DIR, 'bus', 'gnupg', 'keyring'),
    // gpg-agent's sockets are here even if `XDG_RUNTIME_DIR` is unset.
    `/run/user/${process.getuid?.()}/gnupg`,
    ...[env.GNUPGHOME, env.GH_CONFIG_DIR].flatMap((directory) => directory || []),
  ];
}

/** On macOS the agent CLIs keep their logins here, and write here when they refresh a token. Hidden from checks. */
export const getKeychainDirectory = (env: Env): string => join(getUserHome(env), 'Library/Keychains');

/** Credentials that no package manager needs, and sockets of daemons that run outside the sandbox. */
export function getSecretPaths(env: Env): string[] {
  return [
    ...joinEach(
      getUserHome(env),
      '.ssh',
      '.1password',
      '.kube',
      '.docker',
      '.git-credentials',
      '.cargo/credentials.toml',
    ),
    ...joinEach(getConfigHome(env), 'glab-cli', 'git/credentials', 'temporalio'),
    ...(env.GLAB_CONFIG_DIR ? [env.GLAB_CONFIG_DIR] : []),
    getKeychainDirectory(env),
    ...joinEach(join(getUserHome(env), 'Library/Application Support'), 'glab-cli', 'temporalio'),
    ...joinEach(getUserHome(env), '.colima', '.orbstack/run', '.rd/docker.sock'),
    ...joinEach('/run', 'docker.sock', 'podman/podman.sock', 'containerd/containerd.sock'),
    '/var/run/docker.sock',
    ...(env.DOCKER_HOST?.match(/(?<=^unix:\/\/).+/) ?? []),
    ...getBrowserProfilePaths(env),
  ];
}

/** A profile stores the dashboard's token unencrypted, with the rest of the page's local storage. */
function getBrowserProfilePaths(env: Env): string[] {
  const home = getUserHome(env);
  const macosData = join(home, 'Library/Application Support');
  return [
    ...joinEach(
      getConfigHome(env),
      'google-chrome',
      'chromium',
      'microsoft-edge',
      'BraveSoftware',
      'vivaldi',
      'mozilla',
    ),
    ...joinEach(home, '.mozilla', 'snap/firefox', 'snap/chromium', 'snap/brave'),
    ...joinEach(join(home, '.var/app'), 'org.mozilla.firefox', 'org.chromium.Chromium', 'com.google.Chrome'),
    ...joinEach(join(home, '.var/app'), 'com.brave.Browser', 'com.microsoft.Edge'),
    ...joinEach(macosData, 'Google/Chrome', 'Chromium', 'Microsoft Edge', 'BraveSoftware', 'Vivaldi', 'Arc', 'Firefox'),
    ...joinEach(home, 'Library/Safari', 'Library/Containers/com.apple.Safari'),
  ];
}

/**
 * Returns the writable caches of package managers and build tools, creating missing ones, and the `readOnly` paths in
 * them: code or settings that the user later runs outside the sandbox.
 */
export function prepareToolCaches(env: Env): { write: string[]; readOnly: string[] } {
  const home = getUserHome(env);
  const isMac = process.platform === 'darwin';
  const data = env.XDG_DATA_HOME || join(home, '.local/share');
  const cache = env.XDG_CACHE_HOME || join(home, '.cache');
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  const gradle = env.GRADLE_USER_HOME || join(home, '.gradle');
  const pnpm = env.PNPM_HOME || (isMac ? join(home, 'Library/pnpm') : join(data, 'pnpm'));
  const sharedCaches = isMac ? [cache, join(home, 'Library/Caches')] : [cache];
  const cachesByTool = {
    npm: [env.npm_config_cache || env.NPM_CONFIG_CACHE || join(home, '.npm'), env.COREPACK_HOME],
    pnpm: joinEach(pnpm, 'store', '.tools'),
    yarn: [join(home, '.yarn/berry'), env.YARN_CACHE_FOLDER],
    bun: [join(env.BUN_INSTALL || join(home, '.bun'), 'install/cache')],
    pip: [env.PIP_CACHE_DIR],
    uv: [env.UV_CACHE_DIR, join(data, 'uv/python')],
    cargo: [cargo],
    go: [env.GOCACHE, env.GOMODCACHE, join(env.GOPATH?.split(delimiter)[0] || join(home, 'go'), 'pkg')],
    java: [gradle, ...joinEach(home, '.m2/repository', '.m2/wrapper')],
    dotnet: [env.NUGET_PACKAGES || join(home, '.nuget/packages'), join(data, 'NuGet')],
  };
  const codearmyCaches = sharedCaches.map((directory) => join(directory, 'codearmy'));
  for (const directory of codearmyCaches) tryCreateDirectory(directory);
  const write = Object.entries(cachesByTool).flatMap(([tool, candidates]) => {
    const directories = candidates.map((directory) => directory ?? '').filter(isAbsolute);
    // A tool could not create its cache from inside the sandbox.
    if (findProgram(tool, env)) directories.forEach(tryCreateDirectory);
    return directories;
  });
  return {
    write: [...sharedCaches, ...write],
    readOnly: [
      ...codearmyCaches,
      ...joinEach(cargo, 'bin', 'env', 'config.toml'),
      ...joinEach(gradle, 'init.d', 'init.gradle', 'gradle.properties'),
    ],
  };
}

/**
 * Returns the directories that version managers write to even when nothing needs installing: shims, aliases and trust.
 * The user's shell later runs and trusts their content, so writes there are to be discarded.
 */
export function prepareVersionManagerState(env: Env): string[] {
  const home = getUserHome(env);
  const data = env.XDG_DATA_HOME || join(home, '.local/share');
  const state = env.XDG_STATE_HOME || join(home, '.local/state');
  const directoriesByTool = {
    mise: [env.MISE_DATA_DIR || join(data, 'mise'), env.MISE_STATE_DIR || join(state, 'mise')],
    direnv: [join(data, 'direnv')],
    // Each SDK version writes its first-use markers beside the user's global tools and feed settings.
    dotnet: joinEach(home, '.dotnet', '.nuget/NuGet'),
  };
  const getRoot = (tool: string, variable: string) => env[variable] || join(home, `.${tool}`);
  return [
    ...Object.entries(directoriesByTool).flatMap(([tool, directories]) => {
      if (findProgram(tool, env)) directories.forEach(tryCreateDirectory);
      return directories;
    }),
    ...['pyenv', 'rbenv', 'nodenv'].map((tool) => join(getRoot(tool, `${tool.toUpperCase()}_ROOT`), 'shims')),
    ...joinEach(getRoot('asdf', 'ASDF_DATA_DIR'), 'shims', 'tmp'),
    join(getRoot('nvm', 'NVM_DIR'), 'alias'),
  ];
}

const programPaths = new Map<string, { path: string | undefined; expiresAt: number }>();
const MISS_TTL_MS = 3000;

/** Resolves `program` on `env.PATH`. A miss is cached only briefly, since the user may install it and resume. */
export function findProgram(program: string, env: Env): string | undefined {
  const key = `${program}\0${env.PATH}`;
  const cached = programPaths.get(key);
  if (cached && (cached.path || Date.now() < cached.expiresAt)) return cached.path;
  const path = which.sync(program, { path: env.PATH, nothrow: true }) ?? undefined;
  programPaths.set(key, { path, expiresAt: Date.now() + MISS_TTL_MS });
  return path;
}

export const getConfigHome = (env: Env) => env.XDG_CONFIG_HOME || join(getUserHome(env), '.config');

const joinEach = (directory: string | undefined, ...names: string[]) =>
  directory ? names.map((name) => join(directory, name)) : [];

function tryCreateDirectory(directory: string): void {
  try {
    if (!existsSync(directory)) mkdirSync(directory, { recursive: true });
  } catch {
    // In a read-only home the tool would have no cache outside the sandbox either.
  }
}
