import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { publishResultBranch } from '../../../src/platform/git/publish.ts';
import { findBranchChange } from '../../../src/platform/git/result-branch.ts';
import { landCommit } from './land.ts';
import { createLocalProject, createRemoteProject } from './repos.ts';

const BRANCH = 'codearmy/run';

/** A published result of two commits. `editBranch` runs git commands on its branch, and shares the outcome. */
async function publishResult(isUrl: boolean) {
  const run = await (isUrl ? createRemoteProject() : createLocalProject());
  const { runGit, clone, base, root, env } = run;
  const first = (await run.commitWork('T1', { 'b.txt': 'b' })).commit;
  const tip = (await run.commitWork('T2', { 'c.txt': 'c' }, first)).commit;
  await publishResultBranch(clone, tip);
  const [repository, checkout] = isUrl ? [run.server, run.checkout] : [run.source, run.source];
  const editBranch = (branch: string, ...commands: string[][]) => {
    if (isUrl) runGit(checkout, 'fetch', repository, `${BRANCH}:${BRANCH}`);
    runGit(checkout, 'switch', branch);
    for (const args of commands) runGit(checkout, ...args);
    if (isUrl) runGit(checkout, 'push', '--force', repository, branch);
    runGit(checkout, 'switch', 'main');
  };
  runGit(root, 'config', '--global', 'user.name', 'Tester');
  runGit(root, 'config', '--global', 'user.email', 'tester@example.com');
  const findChange = () => findBranchChange(clone, base, tip);
  const runSuggestedCommand = async () => {
    const command = (await findChange()).message.match(/: (git .*)$/)[1];
    execFileSync('sh', ['-ec', command], { cwd: root, env, stdio: 'pipe' });
  };
  return { ...run, tip, repository, editBranch, findChange, runSuggestedCommand };
}

describe.each([
  ['a local repository', false],
  ['a URL', true],
])('the result branch of %s', (_, isUrl) => {
  test.each([
    ['reverted', ['revert', '--no-edit', 'HEAD']],
    ['amended', ['commit', '--amend', '-m', 'Reworded']],
    ['reset by one commit', ['reset', '--hard', 'HEAD^']],
  ])('is merged as it is by the suggested command once %s', async (_, args) => {
    const { runGit, repository, editBranch, findChange, runSuggestedCommand } = await publishResult(isUrl);
    editBranch(BRANCH, args);
    expect(await findChange()).toMatchObject({ isMerged: false });
    await runSuggestedCommand();
    expect(runGit(repository, 'rev-parse', 'main')).toBe(runGit(repository, 'rev-parse', BRANCH));
    expect(await findChange()).toMatchObject({ isMerged: true });
  });

  test('is merged into a base that has moved by the suggested command', async () => {
    const { runGit, repository, editBranch, runSuggestedCommand } = await publishResult(isUrl);
    editBranch(BRANCH, ['revert', '--no-edit', 'HEAD']);
    editBranch('main', ['commit', '--allow-empty', '-m', 'Later']);
    await runSuggestedCommand();
    expect(runGit(repository, 'ls-tree', '--name-only', 'main')).toBe('a.txt\nb.txt');
  });

  test.each([
    ['deleted', ['branch', '-D', BRANCH]],
    ['reset to the base', ['branch', '-f', BRANCH, 'main']],
  ])('is restored by the suggested command once %s', async (_, args) => {
    const { runGit, repository, findChange, runSuggestedCommand } = await publishResult(isUrl);
    runGit(repository, ...args);
    await runSuggestedCommand();
    expect(await findChange()).toBeUndefined();
  });

  test('may be deleted after it has landed', async () => {
    const { runGit, clone, tip, repository, findChange } = await publishResult(isUrl);
    await landCommit(clone, tip);
    runGit(repository, 'branch', '-D', BRANCH);
    expect(await findChange()).toBeUndefined();
  });
});
