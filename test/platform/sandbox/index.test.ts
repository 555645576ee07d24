import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { validateSandbox, wrapInSandbox } from '../../../src/platform/sandbox/index.ts';
import { createTempDirectory, writeFiles } from '../../support/files.ts';

const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;

function createFixture(files = {}) {
  const root = createTempDirectory({ 'home/.keep': '', 'work/.git': 'link', ...files });
  const resolvePath = (path) => join(root, path);
  async function start(script, { env = {}, ...changes } = {}) {
    const request = {
      command: ['sh', '-c', script],
      cwd: resolvePath('work'),
      env: { HOME: resolvePath('home'), PATH, ...env },
    };
    const lists = { write: [resolvePath('work')], readOnly: [], discard: [], hide: [], visible: [] };
    const sandboxed = await wrapInSandbox({ ...request, ...lists, ...changes });
    const [program, ...args] = sandboxed.command;
    return { child: execa(program, args, { env: sandboxed.env, extendEnv: false, reject: false, detached: true }) };
  }
  const run = async (script, changes) => (await start(script, changes)).child;
  /** Those of `paths` for which `attempt` succeeds. */
  async function listSuccessfulPaths(attempt, paths, changes) {
    const { stdout } = await run(`cd ${root}; for p in ${paths}; do (${attempt}) >&2 && echo $p; done`, changes);
    return stdout.replaceAll('\n', ' ');
  }
  const listWritable = (paths, changes) => listSuccessfulPaths('echo x >> $p', paths, changes);
  return {
    root,
    resolvePath,
    start,
    run,
    listWritable,
    listReadable: (paths, changes) => listSuccessfulPaths('cat $p', paths, changes),
  };
}

describe.runIf(process.platform === 'linux')('bubblewrap', () => {
  test("writes reach the listed paths and the tools' caches, and nothing else", async () => {
    const { resolvePath, listWritable } = createFixture({
      'home/.cargo/bin/cargo': '',
      'home/go/pkg/a': '',
      'home/.m2/repository/a': '',
    });
    const allowed = 'work/a home/.npm/a home/.cache/a home/.cargo/a home/go/pkg/a home/.m2/repository/a';
    const denied = 'a work/.git home/.bashrc home/.cache/codearmy/temporal home/.cargo/bin/cargo home/go/a';
    expect(await listWritable(`${allowed} ${denied}`, { readOnly: [resolvePath('work/.git')] })).toBe(allowed);
    expect(readFileSync(resolvePath('work/a'), 'utf8')).toBe('x\n');
  });

  test('a home or a checkout inside a cache stays read-only, around its worktree', async () => {
    const { resolvePath, listWritable } = createFixture({ 'home/.cache/army/tree/a': '', 'home/.cache/repo/a': '' });
    const changes = {
      write: [resolvePath('home/.cache/army/tree')],
      visible: [resolvePath('home/.cache/army'), resolvePath('home/.cache/repo')],
    };
    const paths = 'home/.cache/army/tree/a home/.cache/army/a home/.cache/repo/a';
    expect(await listWritable(paths, changes)).toBe('home/.cache/army/tree/a');
    expect(await listWritable('a home/a', { env: { XDG_CACHE_HOME: resolvePath('.') } })).toBe('a');
  });

  test('credential stores and hidden paths are unreadable, but not what installs need', async () => {
    const paths = 'home/.npmrc home/.ssh/id home/.aws/key home/.git-credentials army/secrets/key run/bus work/token';
    const { resolvePath, listReadable, listWritable } = createFixture(
      Object.fromEntries(paths.split(' ').map((path) => [path, 'secret'])),
    );
    const changes = { hide: [resolvePath('army/secrets'), resolvePath('work/token')], visible: [resolvePath('army')] };
    expect(await listReadable(paths, { ...changes, env: { XDG_RUNTIME_DIR: resolvePath('run') } })).toBe('home/.npmrc');
    expect(await listWritable('army/secrets/a work/a', changes)).toBe('work/a');
  });

  test("browser profiles, which store the dashboard's token, are unreadable", async () => {
    const paths =
      'home/.config/google-chrome/storage home/.mozilla/storage home/snap/firefox/storage home/.config/other';
    const { listReadable } = createFixture(Object.fromEntries(paths.split(' ').map((path) => [path, 'token'])));
    expect(await listReadable(paths)).toBe('home/.config/other');
  });

  test('a server on loopback is reachable, and the sockets of the SSH agent and Docker are not', async () => {
    const { resolvePath, run } = createFixture();
    const servers = [[0, '127.0.0.1'], [resolvePath('ssh.sock')], [resolvePath('docker.sock')]].map((it) =>
      createServer().listen(...it),
    );
    for (const server of servers) onTestFinished(() => void server.close());
    await Promise.all(servers.map((server) => once(server, 'listening')));
    const targets = [
      `${servers[0].address().port}, '127.0.0.1'`,
      `'${resolvePath('ssh.sock')}'`,
      `'${resolvePath('docker.sock')}'`,
    ];
    const script = targets.map((it) => `node -e "net.connect(${it}, () => process.exit())"; echo $?`).join(';');
    const env = { SSH_AUTH_SOCK: resolvePath('ssh.sock'), DOCKER_HOST: `unix://${resolvePath('docker.sock')}` };
    expect((await run(script, { env })).stdout).toBe('0\n1\n1');
  });

  test("a judge's writes succeed and are discarded", async () => {
    const { resolvePath, run } = createFixture({ 'work/a': 'old' });
    const { stdout, stderr } = await run('echo new > a; cat a', { write: [], discard: [resolvePath('work')] });
    // Not every kernel and file system can overlay.
    expect(stdout).toBe(stderr.includes('Read-only') ? 'old' : 'new');
    expect(readFileSync(resolvePath('work/a'), 'utf8')).toBe('old');
  });

  test('without overlays, a judge cannot write at all', async () => {
    const oldBubblewrapScript = `#!/bin/sh\ncase "$*" in *--tmp-overlay*) exit 1;; esac\nexec ${await which('bwrap')} "$@"`;
    const { resolvePath, run } = createFixture({ 'work/a': 'old', 'bin/bwrap': oldBubblewrapScript });
    const changes = { write: [], discard: [resolvePath('work')], env: { PATH: `${resolvePath('bin')}:${PATH}` } };
    expect((await run('echo new > a; cat a', changes)).stdout).toBe('old');
  });

  test('temp is private, except for what the command line and the environment name there', async () => {
    const { run } = createFixture();
    const [byCommand, byPath, byValue, other] = [1, 2, 3, 4].map((n) =>
      createTempDirectory({ 'a b/say': `#!/bin/sh\necho ${n}` }, '/tmp'),
    );
    const env = { PATH: `${byPath}/a b:${PATH}`, SAY: `${byValue}/a b/say`, OTHER: other.slice(1), TMPDIR: other };
    const script = `'${byCommand}/a b/say'; say; "$SAY"; "/$OTHER/a b/say"; touch "$SAY" || mktemp`;
    const lines = (await run(script, { env })).stdout.split('\n');
    expect(lines).toEqual(['1', '2', '3', expect.stringMatching(/^\/tmp\/tmp\./)]);
    expect(existsSync(lines[3])).toBe(false);
  });

  test.each(['', '/'])('a program that a version manager keeps in XDG_RUNTIME_DIR=run%s still runs', async (suffix) => {
    const { resolvePath, run } = createFixture({ 'run/fnm/bin/tool': '#!/bin/sh\necho found', 'run/other': '' });
    const env = { XDG_RUNTIME_DIR: resolvePath('run') + suffix, PATH: `${resolvePath('run/fnm/bin')}:${PATH}` };
    expect((await run('tool; ls $XDG_RUNTIME_DIR', { env })).stdout).toBe('found\nfnm');
  });

  test('missing paths and symbolic links do not break it', async () => {
    const { root, resolvePath, run } = createFixture({ 'dotfiles/ssh/id': 'secret' });
    const link = `${root}-link`;
    symlinkSync(root, link);
    onTestFinished(() => execa('rm', [link]));
    symlinkSync(resolvePath('dotfiles/ssh'), resolvePath('home/.ssh'));
    symlinkSync(resolvePath('gone'), resolvePath('dangling'));
    const invalidPaths = [resolvePath('gone'), resolvePath('dangling'), resolvePath('work/.git/inside')];
    const changes = {
      cwd: `${link}/work`,
      write: [`${link}/work`, ...invalidPaths],
      readOnly: invalidPaths,
      hide: invalidPaths,
      discard: invalidPaths,
    };
    const { stdout } = await run('echo made > a; cat a ~/.ssh/id', changes);
    expect([stdout, existsSync(resolvePath('work/a'))]).toEqual(['made', true]);
  });

  test('SIGTERM to the group reaches the command, and a child that left the group is killed too', async () => {
    const { resolvePath, start } = createFixture();
    writeFiles(resolvePath('work'), { stubborn: '#!/bin/sh\ntrap "" TERM; echo ready; exec sleep 600' });
    const { child } = await start('trap "echo saved; exit 7" TERM; setsid ./stubborn & wait');
    await once(child.stdout, 'data');
    process.kill(-child.pid, 'SIGTERM');
    // Its output ends only once the child, which shares it, is gone.
    expect(await child).toMatchObject({ exitCode: 7, stdout: 'ready\nsaved' });
  });

  test('a sandbox that is missing or broken is reported with its fix', async () => {
    const HOME = createTempDirectory({ 'bin/bwrap': '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1' });
    expect(await validateSandbox({ HOME, PATH })).toBeUndefined();
    expect(await validateSandbox({ HOME, PATH: HOME })).toMatch(/apt install bubblewrap.*--no-sandbox/);
    expect(await validateSandbox({ HOME, PATH: `${HOME}/bin` })).toMatch(/No permissions.*--no-sandbox/);
  });
});
