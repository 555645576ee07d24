import { dirname, join } from 'node:path';
import { isWithin } from '../fs/files.ts';
import { TEMP_VARIABLES } from './paths.ts';
import type { SandboxedCommand, SandboxRequest } from './request.ts';
import { type AccessMode, buildAccessRules, getAccess, type Rule, resolveRealPath } from './rules.ts';

/** `/var/folders` holds the user's temp and cache directories, which system libraries use whatever `TMPDIR` says. */
const TEMP_DIRECTORIES = ['/tmp', '/var/tmp', '/var/folders'];

const BASE_PROFILE = [
  '(version 1)',
  '(allow default)',
  // Each of these makes a system service write files or start programs outside the sandbox.
  '(deny file-mount file-unmount)',
  '(deny job-creation)',
  '(deny lsopen)',
  '(deny appleevent-send)',
  '(deny user-preference-write)',
  // The counterpart of Linux's PID namespace.
  '(deny signal)',
  '(allow signal (target same-sandbox))',
  // `/bin/ps` is setuid, so it cannot run in any sandbox.
  '(allow process-exec (literal "/bin/ps") (with no-sandbox))',
  '(deny file-write*)',
  '(allow file-write* (regex #"^/dev/(null|zero|u?random|stdout|stderr|fd/[0-9]+|tty|ttys[0-9]+|ptmx|dtracehelper)$"))',
];

const WRITABLE: AccessMode[] = ['write', 'temp'];

/** On macOS, temp directories are shared with the host, and `discard` paths are read-only. */
export async function wrapInSeatbelt(request: SandboxRequest): Promise<SandboxedCommand> {
  const env = { ...request.env };
  const tempPaths = TEMP_DIRECTORIES.flatMap(resolveRealPath);
  for (const name of TEMP_VARIABLES) {
    const value = env[name];
    if (value && !resolveRealPath(value).some((path) => tempPaths.some((temp) => isWithin(path, temp))))
      env[name] = '/tmp';
  }
  // A tmux server runs commands outside the sandbox. On Linux the private `/tmp` hides its socket.
  const hide = [...request.hide, `/tmp/tmux-${process.getuid?.()}`];
  const replacedPaths = (request.substitutions ?? []).flatMap(({ directory, replaced }) =>
    replaced.map((path) => join(directory, path)),
  );
  const { profile, parameters } = buildProfile(buildAccessRules({ ...request, hide }, TEMP_DIRECTORIES), replacedPaths);
  const definitions = parameters.map((path, index) => `-DPATH_${index}=${path}`);
  const command = [...(request.prefix ?? []), ...request.command];
  return { command: ['/usr/bin/sandbox-exec', '-p', profile, ...definitions, '--', ...command], env };
}

/**
 * The last matching statement wins, so `rules` must list outer paths first. Paths stay out of the profile's text, where
 * they would need escaping: `parameters[index]` is the value of `PATH_<index>`.
 */
function buildProfile(rules: Rule[], replacedPaths: string[]): { profile: string; parameters: string[] } {
  const parameters: string[] = [];
  function formatFilter(kind: 'subpath' | 'literal', path: string): string {
    if (!parameters.includes(path)) parameters.push(path);
    return `(${kind} (param "PATH_${parameters.indexOf(path)}"))`;
  }

  const statements = rules.flatMap(({ path, access }) => {
    const filter = formatFilter('subpath', path);
    const readAction = access === 'hide' ? 'deny' : 'allow';
    return [
      `(${readAction} file-read* ${filter})`,
      `(${WRITABLE.includes(access) ? 'allow' : 'deny'} file-write* ${filter})`,
      `(${readAction} network-outbound (remote unix-socket ${filter}))`,
    ];
  });
  // Resolving a path that is granted inside a hidden directory takes a `stat` of each ancestor.
  const hiddenAncestors = rules
    .flatMap(({ path, access }) => (access === 'hide' ? [] : listAncestors(path)))
    .filter((path) => getAccess(rules, path) === 'hide');
  // Statements match by name, so renaming an ancestor would take a path out from under its rule.
  const pinnedPaths = rules
    .flatMap(({ path }) => [path, ...listAncestors(path)])
    .filter((path) => WRITABLE.includes(getAccess(rules, path)));
  const profile = [
    ...BASE_PROFILE,
    ...statements,
    // Metadata stays readable, because Python skips a `.pth` entry whose directory seems not to exist.
    ...replacedPaths.map((path) => `(deny file-read-data ${formatFilter('subpath', path)})`),
    ...[...new Set(hiddenAncestors)].map((path) => `(allow file-read-metadata ${formatFilter('literal', path)})`),
    ...[...new Set(pinnedPaths)].map((path) => `(deny file-write-unlink ${formatFilter('literal', path)})`),
  ].join('\n');
  return { profile, parameters };
}

const listAncestors = (path: string): string[] =>
  path === '/' ? [] : [dirname(path), ...listAncestors(dirname(path))];
