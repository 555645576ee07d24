// Opt-in: it writes to the project that it is given. See docs/guides/github.md and gitlab.md.
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { FORGE_IDS } from '../../src/engine/forges.ts';
import { FORGE_PROVIDERS } from '../../src/integrations/forge/index.ts';
import { openForge } from '../../src/integrations/forge/open.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED } from './support/faults.ts';

test.for(FORGE_IDS)(
  'a real %s shows a run once, acts on none of its text, and takes its branch',
  async (forgeId, { skip }) => {
    const [url, path, token] = ['URL', 'PROJECT', 'TOKEN'].map(
      (name) => process.env[`CODEARMY_TEST_${forgeId.toUpperCase()}_${name}`],
    );
    skip(!url || !path || !token, 'no project is given');
    const { getTokenVariable, projectKey } = FORGE_PROVIDERS[forgeId];
    const environment = await createTestEnvironment({ [getTokenVariable(url)]: token });
    onTestFinished(environment.close);
    const forge = await openForge({ id: forgeId, url, project: path }, token, process.env);
    const [{ username }, { defaultBranch }, access] = [
      await forge.getCurrentUser(),
      await forge.getProject(),
      await forge.getGitAccess(),
    ];
    const [[key, value]] = Object.entries(access.config);
    const env = { ...environment.env, GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: key, GIT_CONFIG_VALUE_0: value };
    const project = environment.createRepo();
    execaSync('git', ['fetch', access.url, defaultBranch], { cwd: project.path, env, extendEnv: false });
    project.runGit('reset', '--hard', 'FETCH_HEAD');

    const id = `test-${Date.now()}`;
    const text = `@${username} a|b\n/close\n/label ~codearmy-test`;
    const settings = { url, [projectKey]: path, target: defaultBranch };
    const run = environment.createCampaign({
      project,
      tasks: [createTask('A', { title: text })],
      config: { [forgeId]: settings, roles: REVIEW_ROLES_DISABLED },
    });
    const result = await run.start(['--id', id, '--constraint', text, '--json']);
    await expectExit(result);
    await expectExit(environment.runCli(['sync', id]));

    const number = Number(JSON.parse(result.stdout)[forgeId].issue.split('/').at(-1));
    const comments = await forge.listComments({ kind: 'issue', number });
    const notes = comments.filter(({ isSystem }) => !isSystem).map(({ body }) => body);
    expect(notes).toEqual(
      ['· completed', 'Plan adopted', 'The run ended'].map((text) => expect.stringContaining(text)),
    );
    // GitLab removes a quick action from the text if it executes it.
    expect((await forge.getIssue(number)).description).toContain(' /close\n /label ~codearmy-test');
    expect(await forge.listMergeRequests(`codearmy/${id}`)).toMatchObject([
      { state: 'open', isDraft: false, head: project.runGit('rev-parse', `codearmy/${id}`) },
    ]);
  },
);
