import assert from 'node:assert';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { getHomePaths } from '../../../src/platform/home/paths.ts';
import { isSandboxFailure, wrapInSandbox } from '../../../src/platform/sandbox/index.ts';
import { buildSandboxedCommand } from '../../../src/runtime/steps/sandboxed-command.ts';
import { createTempDirectory } from '../../support/files.ts';
import { stubPlatform } from '../../support/platform.ts';
import { IS_MACOS } from '../../support/sandbox.ts';

/** Evaluates a `sandbox-exec` command line: the last statement that matches decides. Rejects syntax that it lacks. */
function parseInvocation(command: string[]) {
  const [program, flag, profile, ...rest] = command;
  assert.deepEqual([program, flag], ['/usr/bin/sandbox-exec', '-p']);
  const definitions = rest.slice(0, rest.indexOf('--')).map((text) => /^-D(\w+)=(\/.*)$/s.exec(text).slice(1));
  const parameters = new Map(definitions);

  function parseFilter(text) {
    if (text === '') return () => true;
    const [, pattern] = /^\(regex #"(.*)"\)$/.exec(text) ?? [];
    if (pattern) return (path) => new RegExp(pattern).test(path);
    const [, inner] = /^\(remote unix-socket (.*)\)$/.exec(text) ?? [];
    if (inner) return parseFilter(inner);
    const [, kind, name] = /^\((subpath|literal) \(param "(\w+)"\)\)$/.exec(text);
    const value = parameters.get(name);
    assert.ok(value, `Parameter ${name} is not defined`);
    return (path) => path === value || (kind === 'subpath' && path.startsWith(`${value}/`));
  }

  const statements = profile
    .split('\n')
    .filter((line) => /^\(\w+ (default|file-|network-)/.test(line))
    .map((line) => {
      const [, action, operations, filter] = /^\((allow|deny) ([\w* -]+?) ?(\(.*)?\)$/.exec(line);
      const pattern = new RegExp(
        `^(${operations.replace('default', '*').replaceAll('*', '.*').replaceAll(' ', '|')})$`,
      );
      return { action, pattern, matches: parseFilter(filter ?? '') };
    });
  const isAllowed = (operation, path) =>
    statements.findLast(({ pattern, matches }) => pattern.test(operation) && matches(path)).action === 'allow';
  return { profile, isAllowed, command: rest.slice(definitions.length + 1) };
}

function createFixture(paths = '') {
  stubPlatform('darwin');
  const files = `home/.keep work/.git ${paths}`.trim().split(' ');
  const root = createTempDirectory(Object.fromEntries(files.map((path) => [path, ''])));
  const resolvePath = (path) => join(root, path);
  async function createSandbox({ env = {}, ...changes } = {}) {
    const lists = {
      write: [resolvePath('work')],
      readOnly: [resolvePath('work/.git')],
      discard: [],
      hide: [],
      visible: [root],
    };
    const request = {
      command: ['true'],
      cwd: resolvePath('work'),
      env: { HOME: resolvePath('home'), PATH: '/usr/bin:/bin', ...env },
    };
    const wrapped = await wrapInSandbox({ ...request, ...lists, ...changes });
    const invocation = parseInvocation(wrapped.command);
    const listAllowed = (operation, candidates) =>
      candidates.split(' ').filter((path) => invocation.isAllowed(operation, resolvePath(path)));
    return { ...invocation, wrapped, listAllowed };
  }
  return { root, resolvePath, createSandbox };
}

describe('the Seatbelt profile', () => {
  test('allows writes to the worktree and the caches only', async () => {
    const { createSandbox } = createFixture('home/Library/Caches/a home/.cargo/bin/cargo');
    const allowed = 'work/a work/.idea/a work/.vscode/a work/.gitmodules work/new/.git/config home/Library/Caches/a';
    const denied = 'a work2/a work/.git home/.zshrc home/Library/Caches/codearmy/a home/.cargo/bin/cargo';
    const { listAllowed } = await createSandbox();
    expect(listAllowed('file-write-create', `${allowed} ${denied}`)).toEqual(allowed.split(' '));
  });

  test('allows writes to the null device, the streams and terminals, and to no disk', async () => {
    const { isAllowed } = await createFixture().createSandbox();
    const allowed = ['/dev/null', '/dev/stderr', '/dev/fd/2', '/dev/ptmx', '/dev/ttys004'];
    expect([...allowed, '/dev/disk0', '/usr/local/a'].filter((it) => isAllowed('file-write-data', it))).toEqual(
      allowed,
    );
  });

  test('applies the innermost rule to nested paths, whatever their order in the request', async () => {
    const { resolvePath, createSandbox } = createFixture('a/b/c/d/e/f');
    const { listAllowed } = await createSandbox({
      write: [resolvePath('a/b/c/d/e'), resolvePath('a/b/c'), resolvePath('a')],
      readOnly: [resolvePath('a/b/c/d')],
      hide: [resolvePath('a/b/c/d/e/f'), resolvePath('a/b')],
    });
    const paths = 'a/x a/b/x a/b/c/x a/b/c/d/x a/b/c/d/e/x a/b/c/d/e/f';
    expect(listAllowed('file-write-data', paths)).toEqual(['a/x', 'a/b/c/x', 'a/b/c/d/e/x']);
    expect(listAllowed('file-read-data', paths)).toEqual(['a/x', 'a/b/c/x', 'a/b/c/d/x', 'a/b/c/d/e/x']);
    expect(listAllowed('file-read-metadata', 'a/b a/b/x')).toEqual(['a/b']);
  });

  test('hides credential stores and the sockets in hidden paths', async () => {
    const paths = 'home/.npmrc home/.ssh/id home/.aws/key home/.docker/run/docker.sock agent.sock';
    const { resolvePath, createSandbox } = createFixture(paths);
    const { listAllowed } = await createSandbox({ env: { SSH_AUTH_SOCK: resolvePath('agent.sock') } });
    expect(listAllowed('file-read-data', paths)).toEqual(['home/.npmrc']);
    expect(listAllowed('network-outbound', 'work/db.sock agent.sock home/.docker/run/docker.sock')).toEqual([
      'work/db.sock',
    ]);
  });

  test('denies renaming a directory that holds a protected path', async () => {
    const { resolvePath, createSandbox } = createFixture('work/config/secrets/key work/src/a');
    const { listAllowed } = await createSandbox({ hide: [resolvePath('work/config/secrets/key')] });
    expect(listAllowed('file-write-unlink', 'work work/config work/config/secrets work/config/a work/src')).toEqual([
      'work/config/a',
      'work/src',
    ]);
  });

  test("makes a judge's worktree read-only", async () => {
    const { resolvePath, createSandbox } = createFixture();
    const { listAllowed } = await createSandbox({ write: [], discard: [resolvePath('work')] });
    expect([listAllowed('file-read-data', 'work/a'), listAllowed('file-write-data', 'work/a')]).toEqual([
      ['work/a'],
      [],
    ]);
  });

  test('leaves system services open, except those that act outside the sandbox', async () => {
    const { profile } = await createFixture().createSandbox();
    expect(profile).not.toMatch(/deny default|mach-lookup/);
    for (const operation of ['file-mount', 'job-creation', 'lsopen', 'appleevent-send', 'user-preference-write'])
      expect(profile).toContain(`(deny ${operation}`);
    expect(profile.match(/.*no-sandbox.*/g)).toEqual(['(allow process-exec (literal "/bin/ps") (with no-sandbox))']);
  });

  test('takes resolved paths as parameters, and the command unchanged', async () => {
    const name = 'a")(allow\tdefault)\\=目';
    const { root, resolvePath, createSandbox } = createFixture(`${name}/a`);
    symlinkSync(resolvePath(name), resolvePath('link'));
    const sandbox = await createSandbox({
      write: [resolvePath('link')],
      prefix: ['env'],
      command: ['echo', `it's "$HOME"`],
    });
    expect(sandbox.profile).not.toContain(root);
    expect(sandbox.listAllowed('file-write-data', `${name}/a`)).toHaveLength(1);
    expect(sandbox.command).toEqual(['env', 'echo', `it's "$HOME"`]);
  });

  test('keeps a usable TMPDIR, and replaces one that is missing or outside the temp directories', async () => {
    const { createSandbox } = createFixture();
    const { wrapped, isAllowed } = await createSandbox({
      env: { TMPDIR: '/var/tmp', TMP: '/tmp/gone/a', TEMP: '/usr' },
    });
    expect(wrapped.env).toMatchObject({ TMPDIR: '/var/tmp', TMP: '/tmp', TEMP: '/tmp' });
    expect(isAllowed('file-write-create', '/usr/a')).toBe(false);
  });

  test.each([
    ['claude', true],
    ['codex', true],
    ['command', true],
    ['check', false],
  ])('gives %s access to the keychain: %s', async (runs, expected) => {
    const keychain = 'home/Library/Keychains/login.keychain-db';
    const { resolvePath } = createFixture(keychain);
    const env = { HOME: resolvePath('home'), PATH: '/usr/bin:/bin' };
    const config = { sandbox: { write: [], hide: [] } };
    const record = { spec: { config, repos: [] }, paths: { home: getHomePaths(resolvePath('army')) } };
    const access = {
      command: ['true'],
      env,
      worktree: resolvePath('work'),
      write: [],
      readOnly: [],
      hide: [],
      keepsEdits: true,
    };
    const { isAllowed } = parseInvocation((await buildSandboxedCommand({ record, env }, { ...access, runs })).command);
    expect(['file-read-data', 'file-write-data'].map((it) => isAllowed(it, resolvePath(keychain)))).toEqual([
      expected,
      expected,
    ]);
  });

  test('denies the contents of replaced entries, but not their metadata', async () => {
    const { resolvePath, createSandbox } = createFixture('checkout/src/a checkout/.venv/a');
    const substitution = {
      directory: resolvePath('checkout'),
      source: resolvePath('work'),
      replaced: ['src'],
      preserved: ['.venv'],
    };
    const { listAllowed } = await createSandbox({ substitutions: [substitution] });
    expect(listAllowed('file-read-data', 'checkout/src/a checkout/.venv/a')).toEqual(['checkout/.venv/a']);
    expect(listAllowed('file-read-metadata', 'checkout/src')).toEqual(['checkout/src']);
  });

  test.runIf(IS_MACOS)('is enforced by sandbox-exec', async () => {
    const { root, createSandbox } = createFixture('home/.ssh/id');
    const attempts = [': > work/a', ': > work/.git', ': > home/a', 'cat home/.ssh/id', 'ps -p 1', 'mktemp'];
    const script = attempts.map((text) => `if (${text}) >&2; then echo yes; else echo no; fi`).join('\n');
    const { command, env } = (await createSandbox({ command: ['sh', '-c', script] })).wrapped;
    const { stdout } = await execa(command[0], command.slice(1), { cwd: root, env, extendEnv: false });
    expect(stdout.split('\n')).toEqual(['yes', 'no', 'no', 'no', 'yes', 'yes']);
  });
});

test.each([
  [71, 'sandbox-exec: sandbox_apply: Operation not permitted', true],
  [1, 'bwrap: No permissions to create new namespace', true],
  [0, 'sandbox-exec: a warning', false],
  [1, 'Error: no such model', false],
])('exit code %i with "%s" is a failure of the sandbox: %s', (exitCode, stderr, expected) => {
  expect(isSandboxFailure(exitCode, stderr)).toBe(expected);
});
