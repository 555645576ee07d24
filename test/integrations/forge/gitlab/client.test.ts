import { expect, test } from 'vitest';
import { createMarkedBody, replyOnce } from '../../../../src/integrations/forge/bot-comments.ts';
import {
  escapeTitle,
  formatForgeCodeBlock,
  formatForgeCodeSpan,
  formatTableCell,
} from '../../../../src/integrations/forge/escape.ts';
import { openForge } from '../../../../src/integrations/forge/open.ts';
import { createForgeFixture } from '../../../support/forge-fixture.ts';
import { startFakeGitlab } from '../../../support/gitlab/index.ts';
import { startFakeProxy, startUntrustedServer } from '../../../support/network.ts';

const thread = { kind: 'issue', number: 1 };

async function createFixture() {
  const gitlab = await startFakeGitlab();
  return { gitlab, issue: gitlab.addIssue('A task'), forge: await gitlab.createClient() };
}

test('lists comments across pages, stops at afterId, and counts inherited access', async () => {
  const { gitlab, issue, forge } = await createFixture();
  const [member, nonMember] = [gitlab.addUser('mei', 30, { inherited: true }), gitlab.addUser('non-member', 0)];
  const ids = Array.from({ length: 250 }, (_, i) => gitlab.addComment(issue, member, `Note ${i}`).id);
  issue.notes[200].isHidden = true;
  expect((await forge.listComments(thread)).map(({ id }) => id)).toEqual(ids.toSpliced(200, 1));
  gitlab.requests.length = 0;
  expect(await forge.listComments(thread, ids[248])).toMatchObject([{ body: 'Note 249', author: { username: 'mei' } }]);
  expect(gitlab.requests).toHaveLength(1);
  expect([await forge.getPermission(member.id), await forge.getPermission(nonMember.id)]).toEqual(['write', 'none']);
});

test("uses the run's proxy unless NO_PROXY names the host, and follows no redirect", async () => {
  const [{ gitlab, forge }, redirectTarget, proxy] = await Promise.all([
    createFixture(),
    startFakeGitlab(),
    startFakeProxy(),
  ]);
  await (await gitlab.createClient({ HTTP_PROXY: proxy.address, no_proxy: '127.0.0.1' })).getIssue(1);
  await (await gitlab.createClient({ HTTPS_PROXY: proxy.address })).getIssue(1);
  expect(proxy.targets).toEqual([]);
  await (await gitlab.createClient({ HTTP_PROXY: proxy.address })).getIssue(1);
  expect(proxy.targets).toEqual([new URL(gitlab.url).host]);

  gitlab.fail({ status: 307, location: `${redirectTarget.url}/api/v4/user` });
  await expect(forge.getCurrentUser()).rejects.toMatchObject({ status: 307, isPermanent: true });
  expect(redirectTarget.requests).toEqual([]);
});

test('an untrusted certificate is a permanent error', async () => {
  const [url, proxy] = await Promise.all([startUntrustedServer(), startFakeProxy()]);
  const forge = await openForge({ id: 'gitlab', url, project: '1' }, 'glpat-dummy', { https_proxy: proxy.address });
  await expect(forge.getCurrentUser()).rejects.toMatchObject({
    message: expect.stringContaining('NODE_EXTRA_CA_CERTS'),
    isPermanent: true,
  });
  expect(proxy.targets).toEqual([new URL(url).host]);
});

test('sends no request before Retry-After has elapsed, and no more notes than the rate limit allows', async () => {
  const { gitlab, issue, forge } = await createFixture();
  for (let i = 0; i < 50; i++) await forge.addComment(thread, `Note ${i}`);
  await expect(forge.addComment(thread, 'One more')).rejects.toMatchObject({ status: 429 });
  expect(issue.notes).toHaveLength(50);

  gitlab.requests.length = 0;
  gitlab.fail({ status: 429, retryAfter: 30 });
  await expect(forge.getIssue(1)).rejects.toMatchObject({ retryAfterMs: 30_000, isPermanent: false });
  await expect(forge.getIssue(1)).rejects.toMatchObject({ status: 429 });
  expect(gitlab.requests).toHaveLength(1);
});

test('escaped text is preserved and triggers no quick action or mention, unlike unescaped text', async () => {
  const { gitlab, issue, forge } = await createFixture();
  const text = '/close\n\r/label ~x\n```\n@all ` a|b \x1b[31m <at user_id="all">';
  const note = await forge.addComment(
    thread,
    [formatForgeCodeSpan(text), `| a |\n| - |\n| ${formatTableCell(text)} |`, formatForgeCodeBlock(text)].join('\n\n'),
  );
  await forge.createIssue({ title: escapeTitle(text), description: formatForgeCodeBlock(text) });
  expect([gitlab.effects, issue.state]).toEqual([[], 'opened']);
  expect(note.body).toContain('````text\n /close\n␍/label ~x\n```\n@all ` a|b ␛[31m <at user_id="all">\n````');

  gitlab.addComment(issue, gitlab.bot, '/close\n@all');
  expect([gitlab.effects, issue.state]).toEqual([['/close', '@all'], 'closed']);
});

test('truncates a comment over maxBodyLength at a line break, so that no code span is left open', async () => {
  const { gitlab, issue, forge } = await createFixture();
  const line = formatForgeCodeSpan(`@all ${'x'.repeat(100)}`);
  const limitedForge = { ...forge, provider: { ...forge.provider, maxBodyLength: 200 } };
  await replyOnce(limitedForge, thread, 'key', `${line}\n\n${line}`);
  expect(issue.notes.map(({ body }) => body)).toEqual([createMarkedBody(forge, 'key', `${line}\n\n…`)]);
  expect(gitlab.effects).toEqual([]);
});

test("finds the merged-results pipeline of a merge request's current head only", async () => {
  const { fake, forge, base, createCommit, syncRequest } = await createForgeFixture(startFakeGitlab);
  const firstCommit = createCommit('One', base);
  await syncRequest({ commit: firstCommit });
  fake.addMergedResultsPipeline(fake.mergeRequests[0], { status: 'success' });
  const commit = createCommit('Two', firstCommit);
  await syncRequest({ commit });
  expect(await forge.findLatestPipeline({ commit })).toBeUndefined();
  const { id } = fake.addMergedResultsPipeline(fake.mergeRequests[0]);
  expect(await forge.findLatestPipeline({ commit })).toMatchObject({ id: String(id), state: 'running' });
});

test('lists the failed jobs of nested child pipelines, except those that may fail', async () => {
  const { gitlab, forge } = await createFixture();
  const addFailedPipeline = (fields) => gitlab.addPipeline({ ref: 'main', sha: 'abc', status: 'failed', ...fields });
  const root = addFailedPipeline();
  addFailedPipeline({ parent: addFailedPipeline({ parent: root }), log: 'The grandchild failed' });
  const jobs = await forge.listFailedJobs(String(root.id));
  expect(jobs.map(({ name }) => name)).toEqual(['trigger / trigger / test']);
  expect(await jobs[0].readLog()).toBe('The grandchild failed');
  expect(await forge.listFailedJobs(String(addFailedPipeline({ allowFailure: true }).id))).toEqual([]);
});
