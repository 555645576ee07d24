import { describe, expect, test } from 'vitest';
import { authorizeCommand } from '../../../../src/service/comments/authorize.ts';
import { startFakeGitlab } from '../../../support/gitlab/index.ts';

const GROUP_ID = 7;

async function createProject() {
  const gitlab = await startFakeGitlab();
  const commit = gitlab.git('commit-tree', gitlab.git('mktree').stdout, '-m', 'First').stdout;
  for (const branch of ['main', 'release/1.0']) gitlab.git('update-ref', `refs/heads/${branch}`, commit);
  const users = {
    reporter: gitlab.addUser('reporter', 20),
    developer: gitlab.addUser('developer', 30),
    releaser: gitlab.addUser('releaser', 30),
    maintainer: gitlab.addUser('maintainer', 40),
  };
  gitlab.groups[GROUP_ID] = [users.releaser];
  const forge = await gitlab.createClient();
  async function listAllowedUsers(branch, action = 'merge') {
    const results = await Promise.all(Object.values(users).map(({ id }) => forge.isAllowed(id, { action, branch })));
    return Object.keys(users).filter((_, index) => results[index]);
  }
  return { gitlab, forge, users, listAllowedUsers };
}

describe('who may merge into a branch', () => {
  test.each([
    ['no rule', {}, ['developer', 'releaser', 'maintainer']],
    ['Maintainers', { 'release/1.0': { access_level: 40 } }, ['maintainer']],
    ['no one', { '*': { access_level: 0 } }, []],
    ['a rule for another name', { 'release/1.0.': { access_level: 0 } }, ['developer', 'releaser', 'maintainer']],
    ['two matching rules', { 'release/*': { access_level: 0 }, '*1.0': { access_level: 40 } }, ['maintainer']],
    ['a group', { 'release/*': { access_level: 40, group_id: GROUP_ID } }, ['releaser']],
  ])('with %s', async (_, rules, expected) => {
    const { gitlab, listAllowedUsers } = await createProject();
    for (const [name, grant] of Object.entries(rules)) gitlab.protectBranch(name, { merge: [grant] });
    expect(await listAllowedUsers('release/1.0')).toEqual(expected);
  });

  test('with a grant to one user', async () => {
    const { gitlab, users, listAllowedUsers } = await createProject();
    gitlab.protectBranch('main', { merge: [{ access_level: 40, user_id: users.developer.id }] });
    expect(await listAllowedUsers('main')).toEqual(['developer']);
  });

  test('where the token may not list the rules', async () => {
    const { gitlab, listAllowedUsers } = await createProject();
    gitlab.protectBranch('main');
    gitlab.fail({ path: /protected_branches$/, status: 403, times: 9 });
    expect(await listAllowedUsers('main')).toEqual(['maintainer']);
  });
});

describe("a Developer's command, where only Maintainers may change main", () => {
  const createTrials = (autoMerge, trials = []) => ({
    spec: { kind: 'trials', trials: {} },
    state: { policy: { trials: { autoMerge } }, trials: { trials } },
  });
  const createBatch = (push) => ({ spec: { kind: 'batch', batch: { push } } });

  test.each([
    ['accept', 'trials', createTrials(false), true],
    ['steer', 'trials', createTrials(false), false],
    ['steer', 'trials with auto_merge', createTrials(true), true],
    ['steer', 'trials with an accepted trial under way', createTrials(false, [{ isAccepted: true }]), true],
    ['abort', 'trials with auto_merge', createTrials(true), false],
    ['answer', 'a batch that pushes to main', createBatch({ remote: 'origin', branch: 'main' }), true],
    ['answer', 'a batch that pushes its own branch', createBatch({ remote: 'origin' }), false],
    ['steer', 'a campaign', { spec: { kind: 'campaign' } }, false],
  ])('%s on %s', async (command, _, { spec, state }, isRefused) => {
    const { gitlab, forge, users } = await createProject();
    gitlab.protectBranch('main');
    const repos = [{ name: 'project', branch: 'codearmy/run', baseRef: 'refs/heads/main' }];
    const record = { spec: { ...spec, repos, config: { language: 'en', gitlab: gitlab.config } }, state };
    expect(await authorizeCommand(forge, users.developer.id, record, command)).toEqual(
      isRefused ? expect.stringContaining('main') : undefined,
    );
    expect(await authorizeCommand(forge, users.maintainer.id, record, command)).toBeUndefined();
  });
});
