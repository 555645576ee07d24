import { lstatSync, readlinkSync, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { isWithin } from '../fs/files.ts';
import { exec } from '../process/exec.ts';
import { findProgram, TEMP_VARIABLES } from './paths.ts';
import type { SandboxedCommand, SandboxRequest } from './request.ts';
import { buildAccessRules, getAccess, type Rule, resolveRealPath } from './rules.ts';
import { buildSubstitutionFlags, hideSubstitutedDirectories } from './substitution.ts';

// No `--new-session`: the namespace's first process must stay in the supervisor's group, where signals reach it.
const NAMESPACE_FLAGS = ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL', '--die-with-parent'];
const ROOT_MOUNT_FLAGS = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];

// If bubblewrap handled SIGTERM, it would exit first and the command would get SIGKILL, with no graceful shutdown.
const IGNORE_TERM = ['/usr/bin/env', '--ignore-signal=TERM'];
const RESTORE_TERM = ['/usr/bin/env', '--default-signal=TERM'];

export async function wrapInBubblewrap(request: SandboxRequest): Promise<SandboxedCommand> {
  const bwrap = findProgram('bwrap', request.env) ?? 'bwrap';
  const env = { ...request.env };
  for (const name of TEMP_VARIABLES) if (env[name]) env[name] = '/tmp';
  const tempDirectories = ['/tmp', '/var/tmp', env.XDG_RUNTIME_DIR ?? []].flat();
  const referencedPaths = listReferencedTempPaths({ ...request, env });
  const rules = buildAccessRules(hideSubstitutedDirectories(request), tempDirectories, referencedPaths);
  const mounts = await Promise.all(rules.map((rule) => buildMountFlags(rule, bwrap)));
  const links = referencedPaths.filter((path) => lstatSync(path).isSymbolicLink() && getAccess(rules, path) === 'temp');
  const canMaskSigterm = await probeCommand('env', [...IGNORE_TERM, ...RESTORE_TERM, '/bin/sh', '-c', ':']);
  const command = [
    ...(canMaskSigterm ? IGNORE_TERM : []),
    bwrap,
    ...NAMESPACE_FLAGS,
    ...ROOT_MOUNT_FLAGS,
    ...mounts.flat(),
    ...(request.mounts ?? []).flatMap(({ source, target }) => ['--bind', source, target]),
    ...links.flatMap((path) => ['--symlink', readlinkSync(path), path]),
    ...(request.substitutions ?? []).flatMap(buildSubstitutionFlags),
    // Remounted last, because mounts inside a hidden directory need to create mount points there.
    ...rules.flatMap(({ path, access }) => (access === 'hide' && isDirectory(path) ? ['--remount-ro', path] : [])),
    ...['--chdir', request.cwd, '--'],
    ...(canMaskSigterm ? RESTORE_TERM : []),
    ...(request.prefix ?? []),
    ...request.command,
  ];
  return { command, env };
}

async function buildMountFlags({ path, access }: Rule, bwrap: string): Promise<string[]> {
  if (access === 'temp') return ['--tmpfs', path];
  if (access === 'hide') return isDirectory(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
  // `--bind-try`, because `path` may be deleted before the command starts.
  if (access === 'write') return ['--bind-try', path, path];
  if (access === 'discard') {
    // An overlay requires a recent bubblewrap and kernel, and file system support.
    const overlay = ['--overlay-src', path, '--tmp-overlay', path];
    const trial = [bwrap, ...NAMESPACE_FLAGS, ...ROOT_MOUNT_FLAGS, ...overlay, '/bin/sh', '-c', ':'];
    if (await probeCommand(`${bwrap} ${statSync(path).dev}`, trial)) return overlay;
  }
  return ['--ro-bind-try', path, path];
}

/** The top-level entries of temp directories that the request references, such as the directory of a user's script. */
function listReferencedTempPaths({ command, cwd, env, write, discard, visible }: SandboxRequest): string[] {
  const texts = [...command, ...Object.values(env)];
  const mentionedPaths = texts.flatMap((text) => [
    ...text.split(delimiter),
    ...(text.match(/(?<![\w/.])(\/var)?\/tmp\/[^\s'"`:;,|&<>()]+/g) ?? []),
    ...(text.match(/(?<=['"])(\/var)?\/tmp\/[^'"]+/g) ?? []),
  ]);
  const listedPaths = [cwd, ...write, ...discard, ...visible, findProgram(command[0] ?? '', env) ?? []].flat();
  const inTemp = [...mentionedPaths.filter((path) => /^(\/var)?\/tmp\//.test(path)), ...listedPaths];
  const paths = [...new Set(inTemp)].flatMap((path) => [path, ...resolveRealPath(path)]);
  const topLevelPaths = [
    ...['/tmp', '/var/tmp'].flatMap((directory) => listTopLevelEntries(directory, paths)),
    // Version managers such as fnm put Node on the PATH from there.
    ...(env.XDG_RUNTIME_DIR ? listTopLevelEntries(resolve(env.XDG_RUNTIME_DIR), env.PATH?.split(delimiter) ?? []) : []),
  ];
  return [...new Set(topLevelPaths)].filter((path) => resolveRealPath(path).length > 0);
}

const listTopLevelEntries = (directory: string, paths: string[]): string[] =>
  paths
    .filter((path) => isWithin(path, directory))
    .map((path) => join(directory, path.slice(directory.length).split('/')[1] ?? ''))
    .filter((top) => top.length > directory.length);

const isDirectory = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory();

const probeResults = new Map<string, Promise<boolean>>();

/** Whether `command` exits with code 0. The result is cached by `key`. */
function probeCommand(key: string, command: string[]): Promise<boolean> {
  const trial =
    probeResults.get(key) ??
    exec({ command, cwd: '/', env: {} }).then(
      ({ code }) => code === 0,
      () => false,
    );
  probeResults.set(key, trial);
  return trial;
}
