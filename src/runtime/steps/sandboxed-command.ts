import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { LaunchSpec } from '../../agents/agent.ts';
import { listHiddenLoginFiles } from '../../agents/environment.ts';
import type { AgentSpec, Config, RepoSpec } from '../../engine/spec.ts';
import { appendGitConfig } from '../../platform/git/environment.ts';
import { getSigningConfig } from '../../platform/git/signing-config.ts';
import { getScratchGitDir, listWorktrees, moveScratchGitDirIn } from '../../platform/git/worktree/scratch-git-dir.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { buildIsolationPrefix } from '../../platform/process/isolate.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { wrapInSandbox } from '../../platform/sandbox/index.ts';
import { getKeychainDirectory } from '../../platform/sandbox/paths.ts';
import type { Substitution } from '../../platform/sandbox/request.ts';

const UNSIGNED_CONFIG = { 'commit.gpgSign': 'false', 'tag.gpgSign': 'false' };

/** The parts of a run's record that decide its sandbox. */
export interface SandboxScope {
  paths: { home: HomePaths };
  spec: { config: Config; repos: Pick<RepoSpec, 'source' | 'isUrl'>[] };
}

interface SandboxAccess extends LaunchSpec {
  worktree: string;
  /** False for a read-only role, whose writes to the worktree are discarded. */
  keepsEdits: boolean;
  runs: AgentSpec['agent'] | 'check';
  /** Readable although it is inside a hidden directory. */
  privateDirectory?: string;
  substitutions?: Substitution[];
}

/** Wraps `access.command` to run with its own process group and pipes, inside the sandbox if that is enabled. */
export async function buildSandboxedCommand(
  { record, env: shellEnv }: { record: SandboxScope; env: Env },
  access: SandboxAccess,
): Promise<{ command: string[]; env: Env; cwd: string }> {
  const { command, env, worktree: cwd, keepsEdits } = access;
  const { sandbox } = record.spec.config;
  const prefix = buildIsolationPrefix();
  // With a mount, no git command outside the sandbox sees the hooks and settings that a process writes to `.git`.
  const canMount = sandbox && process.platform === 'linux';
  const worktrees = listWorktrees(cwd);
  if (!canMount) worktrees.forEach(moveScratchGitDirIn);
  if (!sandbox) return { command: [...prefix, ...command], env: omitMissingTempDirectories(env), cwd };

  const { home } = record.paths;
  const keychain = access.runs === 'check' ? [] : [getKeychainDirectory(env)];
  const gitDirs = worktrees.map((worktree) => ({ source: getScratchGitDir(worktree), target: join(worktree, '.git') }));
  const signingConfigs = await Promise.all(record.spec.repos.map((repo) => getSigningConfig(repo, shellEnv)));
  const wrapped = await wrapInSandbox({
    command,
    prefix,
    cwd,
    // The signing key is hidden, so a test that commits in a repository of its own would fail.
    env: signingConfigs.some(({ isGlobal }) => isGlobal) ? appendGitConfig(env, UNSIGNED_CONFIG) : env,
    write: [...(keepsEdits ? [cwd] : []), ...access.write, ...keychain, ...sandbox.write],
    mounts: gitDirs.filter(({ source }) => existsSync(source)),
    substitutions: access.substitutions,
    discard: keepsEdits ? [] : [cwd],
    readOnly: [...(worktrees.includes(cwd) ? [] : [join(cwd, '.git')]), ...access.readOnly],
    hide: [
      home.secrets,
      home.service,
      home.inbox,
      home.config,
      ...listHiddenLoginFiles(access.runs, shellEnv),
      ...signingConfigs.flatMap(({ keyFiles }) => keyFiles),
      ...access.hide,
      ...sandbox.hide,
    ],
    visible: [
      home.root,
      ...(access.privateDirectory ? [access.privateDirectory] : []),
      ...record.spec.repos.filter((repo) => !repo.isUrl).map((repo) => repo.source),
    ],
  });
  return { ...wrapped, cwd };
}

/** A reboot may have deleted the temp directories of the shell that started the run. */
const omitMissingTempDirectories = (env: Env): Env =>
  Object.fromEntries(
    Object.entries(env).filter(([name, path]) => !/^(TMPDIR|TE?MP|XDG_RUNTIME_DIR)$/.test(name) || existsSync(path)),
  );
