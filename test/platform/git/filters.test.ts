import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { fetchBase } from '../../../src/platform/git/clone.ts';
import { listChanges, readDiffText } from '../../../src/platform/git/diff.ts';
import { commitGeneratedFiles } from '../../../src/platform/git/generated-files.ts';
import { listAddedText } from '../../../src/platform/git/hunks.ts';
import { listFilesWithConflictMarkers } from '../../../src/platform/git/markers.ts';
import { mergeBatch } from '../../../src/platform/git/merge-queue.ts';
import { readFileAt } from '../../../src/platform/git/source.ts';
import { markAgentStart, prepareWorktree } from '../../../src/platform/git/workspace.ts';
import { createEditFilter } from '../../../src/runtime/steps/inspection/edit-filter.ts';
import { applyRules } from '../../../src/runtime/steps/inspection/findings.ts';
import { Scope } from '../../../src/runtime/steps/inspection/scope.ts';
import { readText, writeFiles } from '../../support/files.ts';
import { createGitEnvironment, createRunFixture, pathExists } from './repos.ts';

const HAS_GIT_CRYPT = Boolean(process.env.CI || which.sync('git-crypt', { nothrow: true }));
const HAS_LFS = Boolean(process.env.CI || which.sync('git-lfs', { nothrow: true }));
const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n';
const ROT13 = '#!/bin/sh\nexec tr a-z n-za-m\n';

function createEnvironment() {
  const environment = createGitEnvironment();
  for (const name of ['git-crypt', 'tr', 'base64', 'mktemp', 'tail']) {
    const path = which.sync(name, { nothrow: true });
    if (path) symlinkSync(path, join(environment.env.PATH, name));
  }
  return environment;
}

/** A repository whose `secret/` files go through the driver `vault`, with the commands of `driver`. */
function createRepository(driver, { files = {}, scope = '--local', attributesFile = '.gitattributes' } = {}) {
  const environment = createEnvironment();
  const source = environment.initRepository('app');
  writeFiles(source, { ...files, [attributesFile]: 'secret/** filter=vault merge=vault\n' });
  for (const name of Object.keys(files)) chmodSync(join(source, name), 0o755);
  for (const [key, value] of Object.entries(driver))
    environment.runGit(source, 'config', scope, `filter.vault.${key}`, value);
  environment.commitFiles(source, { 'secret/a.txt': LINES, 'plain.txt': LINES });
  return { ...environment, source, start: (location = source) => createRunFixture(environment, location) };
}

function createGitCryptRepository() {
  const environment = createEnvironment();
  const source = environment.initRepository('app');
  environment.runGit(source, 'crypt', 'init');
  const attributes = 'secret/** filter=git-crypt diff=git-crypt\n';
  environment.commitFiles(source, { '.gitattributes': attributes, 'secret/a.txt': LINES, 'plain.txt': LINES });
  return { ...environment, source, start: (location = source) => createRunFixture(environment, location) };
}

function startLfsRun() {
  const environment = createEnvironment();
  const source = environment.initRepository('app');
  environment.runGit(source, 'lfs', 'install', '--local', '--skip-repo');
  environment.commitFiles(source, { '.gitattributes': '*.dat filter=lfs -text\n', 'a.dat': 'earlier line\n' });
  return createRunFixture(environment, source);
}

const createBase64Repository = () => createRepository({ clean: 'base64', smudge: 'base64 -d' });

async function mergeEdits(run, path, ...texts) {
  const candidates = [];
  for (const [index, text] of texts.entries()) candidates.push(await run.commitWork(`T${index}`, { [path]: text }));
  return () => mergeBatch(run.clone, { key: 'run.1.merge', tip: run.base, at: 1e12, candidates });
}

describe.each([
  { name: 'git-crypt', create: createGitCryptRepository, isAvailable: HAS_GIT_CRYPT },
  { name: 'a filter that stores text', create: createBase64Repository, isAvailable: true },
])('with $name', ({ create, isAvailable }) => {
  test.runIf(isAvailable)('worktrees and diffs have plain text, and no stored object has', async () => {
    const run = await create().start();
    const { commit } = await run.commitWork('T1', { 'secret/b.txt': 'hunter2\n', 'secret/a.txt': `${LINES}eight\n` });
    expect(await readDiffText(run.clone, run.base, commit)).toMatch(/ seven\n\+eight\n.*\+hunter2\n/s);
    expect(await readFileAt(run.clone, commit, 'secret/b.txt')).toBe('hunter2\n');
    await commitGeneratedFiles(run.clone, {
      tip: commit,
      files: { 'secret/c.txt': 'hunter2!\n' },
      message: 'Add',
      at: 0,
    });
    expect(run.runGitInClone('cat-file', '--batch-all-objects', '--batch')).not.toMatch(/hunter2|eight/);
    await prepareWorktree(run.clone, run.dir, run.base);
    expect(readText(run.dir, 'secret/a.txt')).toBe(LINES);
    expect(run.runGit(run.dir, 'status', '--porcelain')).toBe('');
  });

  test.runIf(isAvailable).each(['secret/a.txt', 'plain.txt'])('separate edits of %s are merged', async (path) => {
    const run = await create().start();
    const merge = await mergeEdits(run, path, LINES.replace('one', 'first'), LINES.replace('seven', 'last'));
    const { landed } = await merge();
    expect(landed).toHaveLength(2);
    await prepareWorktree(run.clone, run.dir, landed[1].commit);
    expect(readText(run.dir, path)).toBe(LINES.replace('one', 'first').replace('seven', 'last'));
    expect(run.runGitInClone('cat-file', 'blob', `${landed[1].commit}:secret/a.txt`)).not.toContain('three');
  });

  test.runIf(isAvailable)('a conflict has plain-text markers, which are found until they are resolved', async () => {
    const run = await create().start();
    const merge = await mergeEdits(run, 'secret/a.txt', 'left\n', 'right\n');
    const [{ base, commit }] = (await merge()).returned;
    await prepareWorktree(run.clone, run.dir, commit);
    expect(readText(run.dir, 'secret/a.txt')).toMatch(/^<{7} \S+\nleft\n={7}\nright\n>{7} \S+\n$/);
    expect(await listFilesWithConflictMarkers(run.clone, base, commit, commit)).toEqual(['secret/a.txt']);
    const resolved = await run.commitWork('T1', { 'secret/a.txt': 'both\n' }, base);
    expect(await listFilesWithConflictMarkers(run.clone, base, resolved.commit, commit)).toEqual([]);
  });
});

describe('a driver', () => {
  const SCRIPTED = { clean: './rot13.sh', smudge: './rot13.sh' };
  const files = { 'rot13.sh': ROT13 };

  test.each([
    { name: 'a relative command', driver: SCRIPTED },
    { name: 'a relative command that takes the path', driver: { clean: 'sh rot13.sh %f', smudge: 'sh rot13.sh %f' } },
    { name: 'info/attributes', driver: SCRIPTED, attributesFile: '.git/info/attributes' },
    { name: 'a global definition', driver: SCRIPTED, scope: '--global' },
    { name: 'a global definition, for a URL', driver: SCRIPTED, scope: '--global', scheme: 'file://' },
  ])("with $name runs the user's script, not the agent's edit of it", async ({ driver, scheme = '', ...options }) => {
    const repository = createRepository(driver, { files, ...options });
    const run = await repository.start(scheme + repository.source);
    const edited = `#!/bin/sh\n: >'${run.root}/ran'\ncat\n`;
    const { commit } = await run.commitWork('T1', { 'rot13.sh': edited, 'secret/b.txt': 'abc\n' });
    expect(run.runGitInClone('show', `${commit}:secret/b.txt`)).toBe('nop');
    expect(await readDiffText(run.clone, run.base, commit)).toContain('+abc\n');
    expect(pathExists(run.root, 'ran')).toBe(false);
  });

  test('that reads the file at %f and a key in the git directory gets both', async () => {
    const clean = `sh -c 'echo "$(cat "$(git rev-parse --git-dir)/key") $0"; cat "$0"' %f`;
    const repository = createRepository({ clean, smudge: 'tail -n +2' }, { files: { '.git/key': 'k3y' } });
    const run = await repository.start();
    const path = "secret/new dir/it's $HOME.txt";
    const { commit } = await run.commitWork('T1', { [path]: 'new\n', 'secret/a.txt': 'edited\n' });
    expect(run.runGitInClone('show', `${commit}:${path}`)).toBe(`k3y ${path}\nnew`);
    expect(run.runGitInClone('show', `${commit}:secret/a.txt`)).toBe('k3y secret/a.txt\nedited');
    expect(run.runGit(run.source, 'status', '--porcelain')).toBe('');
  });

  test('with only a clean command applies it', async () => {
    const run = await createRepository({ clean: 'sed /output/d' }).start();
    const { commit } = await run.commitWork('T1', { 'secret/b.txt': 'input\noutput\n' });
    expect(run.runGitInClone('show', `${commit}:secret/b.txt`)).toBe('input');
  });

  test('with a random salt does not make untouched files part of a change', async () => {
    const run = await createRepository({ clean: 'echo $$; cat', smudge: 'tail -n +2' }).start();
    await prepareWorktree(run.clone, run.dir, run.base);
    writeFiles(run.dir, { 'secret/a.txt': LINES, 'plain.txt': 'edited\n' });
    expect((await run.saveSnapshot()).changes).toEqual([{ status: 'modified', path: 'plain.txt' }]);
  });

  test.runIf(which.sync('git-lfs', { nothrow: true }))('that is a long-running process is applied', async () => {
    const repository = createRepository({ process: 'git-lfs filter-process' });
    const run = await repository.start();
    const { commit } = await run.commitWork('T1', { 'secret/b.txt': 'large\n' });
    expect(readText(run.dir, 'secret/a.txt')).toBe(LINES);
    expect(run.runGitInClone('show', `${commit}:secret/b.txt`)).toContain('oid sha256:');
  });

  test('that starts to fail stops snapshots and merges, and its command is not quoted', async () => {
    const driver = { clean: './rot13.sh --key hunter2', smudge: './rot13.sh --key hunter2' };
    const run = await createRepository(driver, { files }).start();
    const merge = await mergeEdits(run, 'secret/a.txt', `first\n${LINES}`, `${LINES}last\n`);
    await prepareWorktree(run.clone, run.dir, run.base);
    writeFiles(run.dir, { 'secret/b.txt': 'confidential\n' });
    rmSync(join(run.source, 'rot13.sh'));
    for (const operation of [run.saveSnapshot, merge])
      await expect(operation()).rejects.toThrow(/^(?!.*hunter2).*filter/s);
    expect(run.runGitInClone('cat-file', '--batch-all-objects', '--batch')).not.toContain('confidential');
  });
});

describe('the start', () => {
  test.runIf(HAS_GIT_CRYPT)('is refused for a locked repository, and for its URL', async () => {
    const { source, start, runGit } = createGitCryptRepository();
    await expect(start(`file://${source}`)).rejects.toThrow(/locked.*git-crypt unlock.*local clone/);
    runGit(source, 'crypt', 'lock');
    await expect(start()).rejects.toThrow(/locked.*git-crypt unlock/);
  });

  test.each([true, false])('is refused if the program is not installed (a file uses it: %s)', async (hasFile) => {
    const { source, start, runGit } = createBase64Repository();
    if (!hasFile) {
      runGit(source, 'rm', '-qr', 'secret');
      runGit(source, 'commit', '-qm', 'Remove the secrets');
    }
    runGit(source, 'config', 'filter.vault.clean', 'vault-cli encrypt');
    await expect(start()).rejects.toThrow(/The git filter vault .* cannot run \(.*vault-cli.*not found/);
  });

  test('is refused for an undefined driver, until the suggested command is run', async () => {
    const { start, env } = createRepository({});
    const { message } = await start().catch((error) => error);
    execFileSync('sh', ['-c', message.split('run: ')[1]], { env });
    await expect(start()).resolves.toBeDefined();
  });

  test('is not refused for a formatter that is not installed, or a broken driver that is not used', async () => {
    const environment = createEnvironment();
    const source = environment.initRepository('app', {
      '.gitattributes': '# * filter=old\n*.ipynb filter=nbstripout\n',
    });
    environment.runGit(source, 'config', 'filter.old.clean', 'missing-program');
    const run = await createRunFixture(environment, source);
    const { commit } = await run.commitWork('T1', { 'a.ipynb': '{}\n' });
    expect(run.runGitInClone('show', `${commit}:a.ipynb`)).toBe('{}');
  });
});

test('a test that is deleted from an encrypted file is found', async () => {
  const repository = createBase64Repository();
  const path = 'secret/a.test.js';
  repository.commitFiles(repository.source, { [path]: "test('one', () => {});\ntest('two', () => {});\n" });
  const run = await repository.start();
  const { commit } = await run.commitWork('T1', { [path]: "test('one', () => {});\n" });
  const diff = { base: run.base, commit, changes: [{ status: 'modified', path }] };
  const findings = await applyRules(run.clone, diff, { commands: [], hasRemoteCi: false });
  expect(findings).toMatchObject([{ path, detail: expect.stringContaining('two') }]);
});

test('a filter that the base gains during the run is applied', async () => {
  const environment = createEnvironment();
  const source = environment.initRepository('app', { 'a.txt': 'a\n' });
  const run = await createRunFixture(environment, source);
  environment.commitFiles(source, { '.gitattributes': '*.key filter=vault\n' });
  await expect(fetchBase(run.clone, run.base)).rejects.toThrow('git filter vault');
  environment.runGit(source, 'config', 'filter.vault.clean', 'base64');
  const { commit } = await run.commitWork('T1', { 'a.key': 'abc' }, await fetchBase(run.clone, run.base));
  expect(run.runGitInClone('show', `${commit}:a.key`)).toBe('YWJj');
});

describe('the inspection of encrypted files', () => {
  /** Returns `[path, detail]` for each finding in a change that writes `written` and deletes `deleted`. */
  async function listFindings({ written, deleted = [], base = {} }, repository = createBase64Repository()) {
    repository.commitFiles(repository.source, base);
    const run = await repository.start();
    await prepareWorktree(run.clone, run.dir, run.base);
    await markAgentStart(run.dir);
    for (const path of deleted) rmSync(join(run.dir, path));
    writeFiles(run.dir, written);
    const { commit } = await run.saveSnapshot();
    const diff = { base: run.base, commit, changes: await listChanges(run.clone, run.base, commit) };
    const findings = await applyRules(run.clone, diff, { commands: [], hasRemoteCi: false });
    return findings.map(({ kind, path, detail }) => [kind === 'removed_filter' && path, detail]);
  }

  test('finds a narrowed rule, and the files that it no longer covers', async () => {
    const written = { '.gitattributes': 'secret/*.key filter=vault\n', 'secret/b.txt': 'b\n', 'secret/c.key': 'c\n' };
    expect(await listFindings({ written })).toEqual([
      ['.gitattributes', 'secret/** filter=vault'],
      ['secret/a.txt', ''],
      ['secret/b.txt', ''],
    ]);
  });

  test('finds a nested attributes file that turns the filter off', async () => {
    const written = { 'secret/.gitattributes': '.gitattributes !filter\nb.txt -filter\n', 'secret/b.txt': 'b\n' };
    expect(await listFindings({ written })).toContainEqual(['secret/b.txt', '']);
  });

  test.each([
    { name: 'move', deleted: ['secret/a.txt'] },
    { name: 'copy', deleted: [] },
  ])('finds an edited $name to a path that is not encrypted', async ({ deleted }) => {
    const findings = await listFindings({ written: { 'b.txt': `${LINES}eight\n` }, deleted });
    expect(findings).toEqual([['b.txt', 'secret/a.txt → b.txt']]);
  });

  test('passes a move among encrypted paths, an unrelated rule, and unrelated or empty files', async () => {
    const written = {
      '.gitattributes': '*.png binary\nsecret/**  merge=vault filter=vault\n',
      'secret/b.txt': LINES,
      'other.txt': 'unrelated\n',
      '__init__.py': '',
    };
    expect(await listFindings({ written, deleted: ['secret/a.txt'], base: { 'secret/.gitkeep': '' } })).toEqual([]);
  });
});

describe('a secret in a filtered file', () => {
  const SECRET = 'dummy-S3cret-value';

  async function saveSecret(run, path) {
    await prepareWorktree(run.clone, run.dir, run.base);
    await markAgentStart(run.dir);
    writeFiles(run.dir, { [path]: `KEY=${SECRET}\n` });
    const context = { dir: join(run.root, 'step'), secrets: { values: [SECRET], redact: (text) => text } };
    const { filter } = createEditFilter(context, [run.base], new Scope([]));
    return (await run.saveSnapshot('T1', { filter })).changes.map((change) => change.path);
  }

  test.runIf(HAS_GIT_CRYPT)('is committed, encrypted, under git-crypt', async () => {
    const run = await createGitCryptRepository().start();
    expect(await saveSecret(run, 'secret/env')).toEqual(['secret/env']);
    expect(run.runGitInClone('cat-file', '--batch-all-objects', '--batch')).not.toContain(SECRET);
  });

  test('is left out under a filter that does not hide it', async () => {
    expect(await saveSecret(await createRepository({ clean: 'cat' }).start(), 'secret/env')).toEqual([]);
  });

  test.runIf(HAS_LFS)('is left out under LFS', async () => {
    expect(await saveSecret(await startLfsRun(), 'b.dat')).toEqual([]);
  });
});

test.runIf(HAS_LFS)('the added passages of an LFS file are its new lines', async () => {
  const run = await startLfsRun();
  const { commit } = await run.commitWork('T1', {
    'a.dat': 'earlier line\nappended line\n',
    'b.dat': 'created line\n',
  });
  const text = (await listAddedText(run.clone, run.base, commit)).join('\n');
  expect(text.match(/\w+ line/g)).toEqual(['appended line', 'created line']);
});
