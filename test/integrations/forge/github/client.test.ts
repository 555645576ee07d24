import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { detectForge } from '../../../../src/integrations/forge/detect.ts';
import { github as provider } from '../../../../src/integrations/forge/github/index.ts';
import { createTempDirectory } from '../../../support/files.ts';
import { createForgeFixture } from '../../../support/forge-fixture.ts';
import { startFakeGithub } from '../../../support/github/index.ts';
import { createResponse, ensureOpenApiDescription, getOperation } from '../../../support/github/openapi.ts';

const createFixture = () => createForgeFixture(startFakeGithub);

/** An environment in which the real `gh` has only the logins of `hosts`, and no keyring. */
function createCliEnv(hosts = {}) {
  const directory = createTempDirectory();
  const logins = Object.entries(hosts).map(([host, token]) => `${host}:\n  user: mei\n  oauth_token: ${token}\n`);
  writeFileSync(join(directory, 'hosts.yml'), logins.join(''));
  return { PATH: process.env.PATH, HOME: directory, GH_CONFIG_DIR: directory, GH_NO_UPDATE_NOTIFIER: '1' };
}

test("a pull request's number is refused as an issue", async () => {
  const { forge, base, createCommit, syncRequest } = await createFixture();
  await syncRequest({ commit: createCommit('One', base) });
  await expect(forge.getIssue(1)).rejects.toThrow('is a pull request');
});

describe('the fake', () => {
  test("refuses a response that breaks GitHub's schema", async () => {
    await ensureOpenApiDescription();
    const operation = getOperation('GET', '/repos/{owner}/{repo}/issues/{issue_number}');
    expect(() => createResponse(operation, { number: 'one' })).toThrow('must be integer');
    expect(() => createResponse(operation, { iid: 1 })).toThrow('has no field iid');
  });

  test('the real gh reads the pull request from it', async () => {
    const { fake, base, createCommit, syncRequest } = await createFixture();
    const commit = createCommit('One', base);
    await syncRequest({ commit, title: 'Add a cache' });
    // `gh` uses plain HTTP only for github.localhost. As its proxy, the fake receives every request.
    const env = { ...createCliEnv(), GH_HOST: 'github.localhost', HTTP_PROXY: fake.url, HTTPS_PROXY: fake.url };
    const fields = 'title,state,isDraft,headRefOid,baseRefName';
    const { stdout } = await execa('gh', ['pr', 'view', '1', '--repo', 'lab/project', '--json', fields], {
      env: { ...env, GH_TOKEN: fake.token },
      extendEnv: false,
    });
    expect(JSON.parse(stdout)).toEqual({
      title: 'Add a cache',
      state: 'OPEN',
      isDraft: true,
      headRefOid: commit,
      baseRefName: 'main',
    });
  });
});

describe('tokens', () => {
  test('each goes only to its own host', async () => {
    const env = { ...createCliEnv({ 'stored.example': 'stored' }), GH_TOKEN: 'cloud' };
    const serverEnv = { ...env, GH_ENTERPRISE_TOKEN: 'server', GH_HOST: 'corp.example' };
    const findTokens = (variables) =>
      Promise.all(
        ['github.com', 'acme.ghe.com', 'corp.example', 'stored.example', 'other.example'].map((host) =>
          provider.findToken(`https://${host}`, variables),
        ),
      );
    expect(await findTokens(env)).toEqual(['cloud', 'cloud', undefined, 'stored', undefined]);
    expect(await findTokens(serverEnv)).toEqual(['cloud', 'cloud', 'server', 'stored', undefined]);
  });

  test('a remote selects a forge only on a public host, or one that the user named or logged in to', async () => {
    const env = { ...createCliEnv({ 'stored.example': 'stored' }), GH_ENTERPRISE_TOKEN: 'server' };
    const detectRemote = (source, urls = {}) =>
      detectForge({ name: 'app', source, isUrl: true }, urls, env).then(
        ({ id, url, project }) => `${id} ${url} ${project}`,
        ({ message }) => message,
      );
    expect(await detectRemote('git@github.com:owner/app.git')).toBe('github https://github.com owner/app');
    expect(await detectRemote('ssh://git@stored.example:22/owner/app')).toBe('github https://stored.example owner/app');
    expect(await detectRemote('https://gitlab.com/a/b/app.git')).toBe('gitlab https://gitlab.com a/b/app');
    const urls = { gitlab: 'https://corp.example/git' };
    expect(await detectRemote('https://corp.example/git/a/app', urls)).toBe('gitlab https://corp.example/git a/app');
    expect(await detectRemote('https://gitlab.com/a/app', urls)).toContain('not a known forge');
    expect(await detectRemote('git@other.example:owner/app')).toContain('not a known forge');
  });

  test("an app's token is identified without /user", async () => {
    const { fake, forge } = await createFixture();
    fake.isAppToken = true;
    expect(await forge.getCurrentUser()).toEqual({ id: fake.bot.id, username: 'army-bot', isPerson: false });
  });
});

describe('rate limits', () => {
  test('polling unchanged threads uses none of the limit', async () => {
    const github = await startFakeGithub();
    const forge = await github.createClient();
    const threads = Array.from({ length: 40 }, () => ({ kind: 'issue', number: github.addIssue('A run').iid }));
    const pollThreads = async () => (await Promise.all(threads.map((thread) => forge.listComments(thread)))).flat();
    await pollThreads();
    github.addComment(github.issues[7], github.bot, 'New');
    await pollThreads();
    expect(await pollThreads()).toMatchObject([{ body: 'New' }]);
    expect(github.remainingRequestCount).toBe(5000 - 41);
  });

  test("an exhausted limit delays the requests of all of the token's repositories until its reset", async () => {
    const github = await startFakeGithub();
    github.remainingRequestCount = 0;
    const error = await (await github.createClient()).getProject().catch((reason) => reason);
    expect([error.status, error.isPermanent, Math.round(error.retryAfterMs / 60_000)]).toEqual([403, false, 30]);
    await expect((await github.createClient({}, 'lab/other')).getProject()).rejects.toThrow('rate limit');
    expect(github.requests).toHaveLength(1);
  });
});

describe('repositories', () => {
  test('a renamed one is read and written under its former name', async () => {
    const github = await startFakeGithub();
    const forge = await github.createClient({}, github.formerPath);
    await forge.createIssue({ title: 'A run', description: '' });
    expect([(await forge.getProject()).path, github.issues.length]).toEqual(['lab/project', 1]);
  });

  test('read access to a public one is no membership', async () => {
    const { fake, forge } = await createFixture();
    fake.settings.private = false;
    expect(await forge.getPermission(fake.addUser('anyone', 0).id)).toBe('none');
  });

  test('one with no drafts and only squash merges gets a plain pull request, and merges it', async () => {
    const { fake, forge, base, createCommit, syncRequest } = await createFixture();
    fake.hasDrafts = false;
    fake.mergeMethods = ['squash'];
    const commit = createCommit('One', base);
    await syncRequest({ commit, state: 'closed' });
    await syncRequest({ state: 'draft' });
    expect(await forge.merge(1, commit, 'main')).toMatchObject({ result: 'merged' });
  });

  test("an administrator's token bypasses no required review, and lends no right to a commenter", async () => {
    const { fake, forge, base, createCommit, syncRequest } = await createFixture();
    const [listed, unlisted] = [fake.addUser('listed', 30), fake.addUser('unlisted', 30)];
    const mayMerge = ({ id }) => forge.isAllowed(id, { action: 'merge', branch: 'main' });
    fake.bot.level = 50;
    fake.protectBranch('main', { users: [listed], requiresReview: true });
    const commit = createCommit('One', base);
    await syncRequest({ commit, state: 'ready' });
    expect((await forge.merge(1, commit, 'main')).note).toContain('review_required');
    expect([await mayMerge(listed), await mayMerge(unlisted)]).toEqual([true, false]);
    fake.rulesets.push({ id: 1, branch: 'main', type: 'update', bypass: 'always' });
    expect([await mayMerge(listed), await mayMerge(fake.bot)]).toEqual([false, true]);
  });
});

describe('checks', () => {
  test("a commit's pipeline covers every workflow, check run and status", async () => {
    const { fake, forge, base } = await createFixture();
    const findPipeline = () => forge.findLatestPipeline({ ref: 'main', commit: base });
    fake.addPipeline({ ref: 'main', status: 'failed' });
    fake.addPipeline({ ref: 'main', status: 'success' });
    const secondWorkflow = fake.addPipeline({ ref: 'main', workflow: 2 });
    expect((await findPipeline()).state).toBe('running');
    secondWorkflow.status = 'skipped';
    expect((await findPipeline()).state).toBe('succeeded');
    fake.checkRuns.push({ sha: base, name: 'lint', conclusion: 'failure', output: { summary: '2 errors' } });
    fake.statuses.push({ sha: base, context: 'deploy', state: 'error', description: 'No disk space' });
    const { id, state } = await findPipeline();
    const logs = await Promise.all((await forge.listFailedJobs(id)).map(({ readLog }) => readLog()));
    expect([state, logs]).toEqual(['failed', ['2 errors', 'No disk space']]);
  });

  test('a success is not final while other checks may still be registering', async () => {
    const { fake, forge, base } = await createFixture();
    fake.addPipeline({ ref: 'main', status: 'success', ageMs: 0 });
    expect(await forge.findLatestPipeline({ ref: 'main', commit: base })).toMatchObject({ state: 'running' });
  });
});

describe('webhooks', () => {
  test('a delivery needs the signature of its own body', async () => {
    const { body, headers } = (await startFakeGithub()).createDelivery('ping', {}, 'secret');
    const verifyDelivery = (text, secret, fields = headers) =>
      provider.verifyWebhook(new Headers(fields), async () => Buffer.from(text), secret);
    const results = [
      verifyDelivery(body, 'secret'),
      verifyDelivery(`${body} `, 'secret'),
      verifyDelivery(body, 'other'),
      verifyDelivery(body, 'secret', {}),
    ];
    expect(await Promise.all(results)).toEqual([true, false, false, false]);
  });

  test('check events name their commit, and an edited comment is ignored', () => {
    const parseEvent = (event, payload) => provider.parseWebhook(payload, new Headers({ 'x-github-event': event }));
    const events = [
      parseEvent('workflow_run', { workflow_run: { id: 7, head_sha: 'abc', head_branch: 'main' } }),
      parseEvent('check_run', { check_run: { head_sha: 'abc', check_suite: { head_branch: 'main' } } }),
      parseEvent('status', { sha: 'abc', branches: [{ name: 'main' }] }),
    ];
    expect(events).toMatchObject(Array(3).fill({ pipeline: { commit: 'abc', ref: 'main' } }));
    const editedComment = { action: 'edited', issue: { number: 1 }, comment: { body: '/codearmy abort' } };
    expect(parseEvent('issue_comment', editedComment)).toBeUndefined();
  });
});
