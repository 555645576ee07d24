import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fetchBase } from '../../../src/platform/git/clone.ts';
import { mergeBatch } from '../../../src/platform/git/merge-queue.ts';
import { publishResultBranch } from '../../../src/platform/git/publish.ts';
import { markAgentStart, prepareWorktree } from '../../../src/platform/git/workspace.ts';
import { moveScratchGitDirIn } from '../../../src/platform/git/worktree/scratch-git-dir.ts';
import { packSourceView, unpackSourceView } from '../../../src/remote/sent-view.ts';
import { readText, writeFiles } from '../../support/files.ts';
import { landCommit } from './land.ts';
import { createGitEnvironment, createLocalProject, createRunFixture, pathExists } from './repos.ts';

/** A repository `origin` with an annotated tag, and the user's clone `source` of it. */
function createClonedRepository(...cloneOptions: string[]) {
  const environment = createGitEnvironment();
  const { root, runGit, commitFiles, initRepository } = environment;
  const origin = initRepository('origin', { 'a.txt': 'a', 'lib/b.txt': 'old' });
  runGit(origin, 'tag', '-am', 'Release', 'v1.0.0');
  commitFiles(origin, { 'lib/b.txt': 'new' });
  runGit(origin, 'config', 'uploadpack.allowFilter', 'true');
  runGit(root, 'clone', ...cloneOptions, `file://${origin}`, 'app');
  return { environment, origin, source: join(root, 'app') };
}

async function enterWorktree({ clone, dir, base }, options = {}) {
  await prepareWorktree(clone, dir, base, options);
  moveScratchGitDirIn(dir);
}

describe('git in a worktree', () => {
  test.each(['a directory', 'a URL'])('reads the refs of %s, and cannot push', async (kind) => {
    const { environment, origin, source } = createClonedRepository();
    const project = await createRunFixture(environment, kind === 'a URL' ? `file://${origin}` : source);
    const { dir, base, runGit } = project;
    await enterWorktree(project);
    expect(runGit(dir, 'rev-parse', 'main', 'origin/main', 'origin/HEAD', '@{upstream}').split('\n')).toEqual(
      Array(4).fill(base),
    );
    expect(runGit(dir, 'describe')).toBe(runGit(source, 'describe'));
    for (const target of ['origin', runGit(dir, 'remote', 'get-url', 'origin')])
      expect(() => runGit(dir, 'push', target, 'HEAD:refs/heads/pushed')).toThrow(/disables-push/);
  });

  test('has the settings of the checkout, without its credentials', async () => {
    const { environment, source } = createClonedRepository();
    environment.runGit(source, 'config', 'tool.mode', 'say "strict"');
    environment.runGit(source, 'config', 'http.extraHeader', 'Authorization: secret');
    environment.runGit(source, 'remote', 'set-url', 'origin', 'https://user:secret@example.com/app');
    const project = await createRunFixture(environment, source);
    await enterWorktree(project);
    const listing = environment.runGit(project.dir, 'config', '--list');
    expect([listing.includes('tool.mode=say "strict"'), listing.includes('secret')]).toEqual([true, false]);
  });

  test("keeps what setup installed, and forgets an agent's changes", async () => {
    const project = await createLocalProject(undefined, { setup: ['install hooks'] });
    const { dir, clone, runGit } = project;
    const setup = async () => {
      moveScratchGitDirIn(dir);
      runGit(dir, 'config', 'core.hooksPath', '.githooks');
      writeFileSync(join(dir, '.git/hooks/pre-push'), 'hook');
      return true;
    };
    await enterWorktree(project, { setup });
    runGit(dir, 'config', 'core.hooksPath', 'by-agent');
    runGit(dir, 'tag', 'by-agent');
    await enterWorktree(project, { setup: () => Promise.reject(new Error('Setup ran again')) });
    expect([runGit(dir, 'config', 'core.hooksPath'), readText(dir, '.git/hooks/pre-push'), runGit(dir, 'tag')]).toEqual(
      ['.githooks', 'hook', ''],
    );
    expect(readText(clone.dir, 'config')).not.toMatch(/hooks/i);
  });

  test("does not hide an agent's commit or force-added file from the snapshot", async () => {
    const project = await createLocalProject({ '.gitignore': '*.log' });
    const { dir, runGit, saveSnapshot } = project;
    await enterWorktree(project);
    await markAgentStart(dir);
    writeFiles(dir, { 'b.txt': 'b', 'kept.log': 'kept', 'other.log': 'ignored' });
    runGit(dir, 'add', '--force', 'b.txt', 'kept.log');
    runGit(dir, 'commit', '-m', 'By the agent');
    expect((await saveSnapshot()).changes.map(({ path }) => path)).toEqual(['b.txt', 'kept.log']);
  });

  test('on another host describes a commit and reads the base branch', async () => {
    const { environment, source } = createClonedRepository();
    const project = await createRunFixture(environment, source);
    const { root, clone, base, dir, runGit } = project;
    const replica = { ...clone, dir: join(root, 'replica.git') };
    runGit(root, 'init', '--bare', replica.dir);
    runGit(replica.dir, 'fetch', '--no-tags', clone.dir, base);
    await unpackSourceView(replica, await packSourceView(clone, base));
    await enterWorktree({ ...project, clone: replica });
    expect([runGit(dir, 'describe'), runGit(dir, 'rev-parse', 'origin/main')]).toEqual([
      runGit(source, 'describe'),
      base,
    ]);
  });
});

describe('a run', () => {
  test.each(['blob:none', 'tree:0'])('follows and lands on a sparse clone with the filter %s', async (filter) => {
    const { environment, origin, source } = createClonedRepository('--sparse', `--filter=${filter}`);
    const { clone, dir, base, runGit, commitFiles, commitWork } = await createRunFixture(environment, source);
    await prepareWorktree(clone, dir, base);
    expect(readText(dir, 'lib/b.txt')).toBe('new');

    commitFiles(origin, { 'lib/b.txt': 'newer' });
    commitFiles(origin, { 'lib/b.txt': 'newest' });
    runGit(source, 'pull');
    const { commit } = await commitWork('T1', { 'lib/c.txt': 'c' }, await fetchBase(clone, base));
    expect(readText(dir, 'lib/b.txt')).toBe('newest');
    await landCommit(clone, commit);
    expect([runGit(source, 'show', 'HEAD:lib/c.txt'), pathExists(source, 'lib')]).toEqual(['c', false]);
  });

  test('publishes although the user forbids the file transport', async () => {
    const environment = createGitEnvironment();
    environment.runGit(environment.root, 'config', '--global', 'protocol.file.allow', 'never');
    const { clone, commitWork } = await createRunFixture(environment, environment.initRepository('app', { a: 'a' }));
    expect(await publishResultBranch(clone, (await commitWork('T1', { b: 'b' })).commit)).toBeUndefined();
  });
});

describe.each(['no filter', 'a filter on other files', 'a filter'])('a merge attribute with %s', (filter) => {
  async function mergeTwoEdits(driver: string, [original, first, second] = ['start\n', 'start\nA\n', 'start\nB\n']) {
    const environment = createGitEnvironment();
    const source = environment.initRepository('app', {
      'docs/.gitattributes': `log merge=${driver} ${filter === 'a filter' ? 'filter=case' : ''}`,
      'docs/log': original,
      'tools/merge.sh': 'echo "by the driver" > "$1"',
    });
    environment.runGit(source, 'config', 'merge.custom.driver', 'sh tools/merge.sh %A');
    if (filter !== 'no filter') environment.runGit(source, 'config', 'filter.case.clean', 'cat');
    environment.runGit(source, 'config', 'merge.broken.driver', 'not-installed %A');
    const { clone, base, commitWork, runGitInClone } = await createRunFixture(environment, source);
    const candidates = [
      await commitWork('A', { 'docs/log': first, 'tools/merge.sh': 'echo "by the agent" > "$1"' }),
      await commitWork('B', { 'docs/log': second }),
    ];
    const { landed, returned } = await mergeBatch(clone, { key: 'merge', tip: base, at: 0, candidates });
    return runGitInClone('show', `${[...landed, ...returned].at(-1).commit}:docs/log`);
  }

  test('selects a built-in driver', async () => expect(await mergeTwoEdits('union')).toBe('start\nA\nB'));

  test('restores no line that one side of a union removed', async () => {
    const formatLog = (top: string, bottom: string) => `${top}=======\n1\n2\n3\n4\n${bottom}`;
    const versions = [formatLog('x\n', 'y\n'), formatLog('x\nA\n', 'Y\n'), formatLog('', 'y\nB\n')];
    expect(await mergeTwoEdits('union', versions)).toBe(formatLog('A\n', 'Y\nB'));
  });

  test("runs the checkout's driver, not an agent's edit of it", async () =>
    expect(await mergeTwoEdits('custom')).toBe('by the driver'));

  test('leaves conflict markers if its driver fails', async () =>
    expect(await mergeTwoEdits('broken')).toMatch(/^start\n<{7} \w+\^0\nA\n={7}\nB\n>{7}/));
});
