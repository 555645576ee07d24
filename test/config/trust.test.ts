import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { runTrustCommand } from '../../src/cli/commands/trust.ts';
import { formatKey, listValuesNeedingTrust } from '../../src/config/privileged.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { createHome } from '../../src/platform/home/create.ts';
import { getHomePaths } from '../../src/platform/home/paths.ts';
import { resolveRepos } from '../../src/runtime/launch/repos.ts';
import { SourceCache } from '../../src/runtime/launch/sources.ts';

const FILE = 'codearmy.yaml';
let root = '';

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'codearmy-trust-')));
  vi.stubEnv('HOME', root);
  vi.stubEnv('CODEARMY_HOME', join(root, 'home'));
  vi.spyOn(console, 'log').mockImplementation(() => {});
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  rmSync(root, { recursive: true });
});

/** Every repository uses one author, so no test can pass by comparing names. */
function openRepository(name) {
  const path = join(root, name);
  const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  const runGit = (...args) => execaSync('git', [...identity, ...args], { cwd: path, env, extendEnv: false }).stdout;
  const writeFile = (text, file = FILE) => writeFileSync(join(path, file), text);
  const commitFile = (text, file = FILE) => {
    writeFile(text, file);
    runGit('add', '-A');
    runGit('commit', '-qm', `Change ${file} in ${name}`);
  };
  mkdirSync(path, { recursive: true });
  return { path, runGit, writeFile, commitFile };
}

function createUpstream(text, name = 'upstream') {
  const upstream = openRepository(name);
  upstream.runGit('init', '-qb', 'main');
  upstream.runGit('config', 'receive.denyCurrentBranch', 'updateInstead');
  upstream.commitFile(text);
  return upstream;
}

function cloneRepository(upstream, ...options) {
  const clone = openRepository('clone');
  clone.runGit('clone', '-q', ...options, `file://${upstream.path}`, '.');
  return clone;
}

async function loadRepositories(options) {
  const env = { PATH: process.env.PATH, HOME: root };
  const sources = new SourceCache(env);
  const context = { kinds: KINDS, home: getHomePaths(), env, sources, resolvePath: (path) => path };
  return resolveRepos(context, options, { objective: '' }).finally(() => sources.dispose());
}

/** The keys for which a run in the repository at `path` is refused. */
const listRefusedKeys = ({ path }, options = {}) =>
  loadRepositories({ repo: [path], ...options }).then(
    () => [],
    ({ message }) => /not trusted: (.*)\.\n/.exec(message)?.[1].split(', ') ?? expect.fail(message),
  );

describe('privileged keys', () => {
  const listKeys = (text, homeText = '') =>
    listValuesNeedingTrust(KINDS, { name: FILE, text }, [{ name: 'config.yaml', text: homeText }]).map(formatKey);

  test.each([
    ['sandbox: off', 'sandbox'],
    ['sandbox: {write: /}', 'sandbox.write'],
    ['notify: ./send', 'notify'],
    ['feishu: true', 'feishu'],
    ['hosts: {remote: "git@lab.example:a/b"}', 'hosts.remote'],
    ['gitlab: {url: "https://gitlab.com.example", project: a/b}', 'gitlab.url'],
    ['resources: {gpu: {ssh_args: [-oProxyCommand=x], capacity: 2}}', 'resources.gpu.ssh_args'],
    ['trials: {auto_merge: true, runs: 3}', 'trials.auto_merge'],
    ['repos: {api: ../api}', 'repos.api'],
    ['roles: {executor: {command: [sh, x], model: m}}', 'roles.executor.command'],
    ['roles: {planner: {args: [--settings, x]}}', 'roles.planner.args'],
    [
      'roles: {reviewer: {fallback: [{env: {ANTHROPIC_BASE_URL: x}}]}}',
      'roles.reviewer.fallback.env.ANTHROPIC_BASE_URL',
    ],
  ])('%s needs trust', (text, key) => {
    expect(listKeys(text)).toEqual([key]);
  });

  test.each([
    '{parallel: 2, setup: npm ci, verify: npm test, roles: {executor: {model: m, instructions: x}, architect: false}}',
    '{sandbox: true, notify: false, feishu: false, hosts: false, gitlab: false}',
    '{sandbox: {hide: [~/notes]}, gitlab: {url: "https://gitlab.com/", project: a/b}}',
  ])('%s needs nothing', (text) => {
    expect(listKeys(text)).toEqual([]);
  });

  test("a value that the home's file also names needs nothing", () => {
    expect(listKeys('gitlab: {url: "https://lab.example"}', 'gitlab: {url: "https://lab.example/"}')).toEqual([]);
  });

  test("the public host and hidden paths need trust where they replace the home's", () => {
    const homeText = '{sandbox: {hide: ~/notes}, gitlab: {url: "https://lab.example"}}';
    const text = '{sandbox: {hide: []}, gitlab: {url: "https://gitlab.com"}}';
    expect(listKeys(text, homeText)).toEqual(['sandbox.hide', 'gitlab.url']);
  });
});

describe('a value from a remote needs trust', () => {
  test('in an older upstream commit', async () => {
    const upstream = createUpstream('notify: old');
    upstream.commitFile('parallel: 2');
    const clone = cloneRepository(upstream);
    expect(await listRefusedKeys(clone)).toEqual([]);
    clone.runGit('checkout', '-q', 'HEAD~');
    expect(await listRefusedKeys(clone)).toEqual(['notify']);
  });

  test("beside the user's uncommitted, committed and amended edits", async () => {
    const clone = cloneRepository(createUpstream('sandbox: {write: [/]}'));
    const text = '{"notify": "mine", "sandbox": {"write": ["/opt", "/"]}}';
    clone.writeFile(text);
    expect(await listRefusedKeys(clone)).toEqual(['sandbox.write']);
    clone.commitFile(text);
    expect(await listRefusedKeys(clone)).toEqual(['sandbox.write']);
    clone.runGit('reset', '--soft', 'HEAD~');
    clone.runGit('commit', '--amend', '-qm', 'Amended');
    expect(await listRefusedKeys(clone)).toContain('sandbox.write');
  });

  test('after the user squash-merges its branch', async () => {
    const upstream = createUpstream('parallel: 2');
    upstream.runGit('checkout', '-qb', 'feature');
    upstream.commitFile('notify: theirs');
    const clone = cloneRepository(upstream, '--branch', 'main');
    clone.runGit('merge', '--squash', 'origin/feature');
    clone.runGit('commit', '-qm', 'Squashed');
    expect(await listRefusedKeys(clone)).toEqual(['notify']);
  });

  test('in a shallow clone whose remote was removed', async () => {
    const clone = cloneRepository(createUpstream('sandbox: false'), '--depth', '1');
    clone.runGit('remote', 'remove', 'origin');
    expect(await listRefusedKeys(clone)).toEqual(['sandbox']);
  });

  test('after the user corrects a syntax error beside it', async () => {
    const clone = cloneRepository(createUpstream('notify: theirs\nverify: [make'));
    clone.writeFile('notify: theirs\nverify: [make]');
    expect(await listRefusedKeys(clone)).toEqual(['notify']);
  });

  test('behind a symbolic link', async () => {
    const upstream = createUpstream('');
    rmSync(join(upstream.path, FILE));
    symlinkSync('settings.yaml', join(upstream.path, FILE));
    upstream.commitFile('notify: theirs', 'settings.yaml');
    expect(await listRefusedKeys(cloneRepository(upstream))).toEqual(['notify']);
  });

  test('where an attribute changes it at checkout', async () => {
    const upstream = createUpstream('notify: "echo $Id$"');
    upstream.commitFile(`${FILE} ident`, '.gitattributes');
    expect(await listRefusedKeys(cloneRepository(upstream))).toEqual(['notify']);
  });
});

describe('nothing is needed for', () => {
  test('a repository that never fetched, even without reflogs', async () => {
    const repository = createUpstream('sandbox: false');
    repository.runGit('reflog', 'expire', '--expire=all', '--all');
    expect(await listRefusedKeys(repository)).toEqual([]);
  });

  test("the user's value that was rebased, pushed, and then kept by an upstream edit", async () => {
    const upstream = createUpstream('parallel: 2\n');
    const clone = cloneRepository(upstream);
    clone.commitFile('notify: mine\n');
    upstream.commitFile('Text', 'README.md');
    clone.runGit('pull', '-q', '--rebase');
    clone.runGit('push', '-q');
    upstream.commitFile('notify: mine\nparallel: 3\n');
    clone.runGit('pull', '-q', '--ff-only');
    expect(await listRefusedKeys(clone)).toEqual([]);
  });

  test("the user's value that a run has used, after the forge squashed its commit", async () => {
    createHome(getHomePaths());
    const upstream = createUpstream('parallel: 2');
    const clone = cloneRepository(upstream);
    clone.commitFile('notify: mine');
    await listRefusedKeys(clone);
    upstream.commitFile('notify: mine');
    clone.runGit('fetch', '-q');
    clone.runGit('reset', '--hard', 'origin/main');
    expect(await listRefusedKeys(clone)).toEqual([]);
  });

  test('a file given with --config', async () => {
    const clone = cloneRepository(createUpstream('sandbox: false'));
    expect(await listRefusedKeys(clone, { config: join(clone.path, FILE) })).toEqual([]);
  });

  test('a secondary repository, whose privileged keys have no effect', async () => {
    const clone = cloneRepository(createUpstream('{sandbox: false, notify: theirs, verify: make}'));
    const { settings, repos } = await loadRepositories({ repo: [createUpstream('', 'first').path, clone.path] });
    expect(settings.config).toMatchObject({ sandbox: { write: [] }, notify: undefined });
    expect(repos[1].verify).toEqual(['make']);
  });
});

describe('trust', () => {
  test('survives a pulled change to another key, and not one to the value', async () => {
    const upstream = createUpstream('{sandbox: false, notify: first}');
    const clone = cloneRepository(upstream);
    await runTrustCommand({ repo: clone.path });
    upstream.commitFile('{sandbox: false, notify: second, parallel: 2}');
    clone.runGit('pull', '-q', '--ff-only');
    expect(await listRefusedKeys(clone)).toEqual(['notify']);
  });

  test('is shared by linked worktrees', async () => {
    const clone = cloneRepository(createUpstream('sandbox: false'));
    const worktree = { path: join(root, 'linked') };
    clone.runGit('worktree', 'add', '-q', worktree.path);
    expect(await listRefusedKeys(worktree)).toEqual(['sandbox']);
    await runTrustCommand({ repo: clone.path });
    expect(await listRefusedKeys(worktree)).toEqual([]);
  });

  test('does not pass to another project that is cloned to the same path', async () => {
    const { path } = cloneRepository(createUpstream('sandbox: false'));
    await runTrustCommand({ repo: path });
    rmSync(path, { recursive: true });
    expect(await listRefusedKeys(cloneRepository(createUpstream('sandbox: false', 'other')))).toEqual(['sandbox']);
  });

  test('applies to a repository given by URL, at the chosen base', async () => {
    const upstream = createUpstream('notify: old');
    upstream.runGit('tag', 'v1');
    upstream.commitFile('parallel: 2');
    const url = `file://${upstream.path}`;
    const options = { repo: [url], base: 'v1' };
    await expect(loadRepositories(options)).rejects.toThrow(`codearmy trust --repo '${url}' --base 'v1'`);
    await runTrustCommand({ repo: url, base: 'v1' });
    expect((await loadRepositories(options)).settings.config.notify).toBe('old');
  });
});
