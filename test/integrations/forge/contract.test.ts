// What shared code expects of every forge's client, run against each forge's fake.
import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { BotComments, createMarkedBody, replyOnce } from '../../../src/integrations/forge/bot-comments.ts';
import { formatBlock } from '../../../src/integrations/forge/description-blocks.ts';
import { escapeTitle, formatForgeCodeBlock, formatForgeCodeSpan } from '../../../src/integrations/forge/escape.ts';
import { listNewFailures, readLogAttachments } from '../../../src/integrations/forge/fixes/failed-jobs.ts';
import { replyToDiscussion } from '../../../src/integrations/forge/fixes/replies.ts';
import { buildReviewRequest, createWriteAccessCheck } from '../../../src/integrations/forge/fixes/reviews.ts';
import { listLabelRequests } from '../../../src/integrations/forge/label-requests.ts';
import { checkForgeReadiness } from '../../../src/integrations/forge/readiness.ts';
import { saveForgeToken } from '../../../src/integrations/forge/token.ts';
import { pipelineRunner } from '../../../src/integrations/jobs/pipeline.ts';
import { readJobOutputTail } from '../../../src/store/job-files.ts';
import { createForgeFixture } from '../../support/forge-fixture.ts';
import { startFakeGithub } from '../../support/github/index.ts';
import { startFakeGitlab } from '../../support/gitlab/index.ts';

const thread = { kind: 'issue', number: 1 };

describe.each([
  ['GitLab', startFakeGitlab],
  ['GitHub', startFakeGithub],
])('%s', (_, startFake) => {
  async function createIssueFixture() {
    const fake = await startFake();
    return { fake, issue: fake.addIssue('A task'), forge: await fake.createClient() };
  }

  describe('comments', () => {
    test('are listed oldest first across pages, after afterId', async () => {
      const { fake, issue, forge } = await createIssueFixture();
      const ids = Array.from({ length: 100 }, (_, i) => fake.addComment(issue, fake.bot, `Note ${i}`).id);
      expect((await forge.listComments(thread)).map(({ id }) => id)).toEqual(ids);
      fake.addComment(issue, fake.addUser('mei', 30), 'On the second page');
      expect(await forge.listComments(thread, ids[99])).toMatchObject([{ author: { username: 'mei' } }]);
    });

    test('a reply is posted once, although a 502 followed the write and a non-member copied its marker', async () => {
      const { fake, issue, forge } = await createIssueFixture();
      fake.addComment(issue, fake.addUser('non-member', 0), createMarkedBody(forge, 'reply-1', 'Forged'));
      fake.fail({ method: 'POST', status: 502, after: true });
      await expect(replyOnce(forge, thread, 'reply-1', 'Paused.')).rejects.toMatchObject({ isPermanent: false });
      await replyOnce(forge, thread, 'reply-1', 'Paused.');
      expect(issue.notes.map(({ author }) => author.username)).toEqual(['non-member', 'army-bot']);
    });

    test('one that a user has deleted is recreated', async () => {
      const { issue, forge } = await createIssueFixture();
      const botComments = await BotComments.read(forge, thread);
      await botComments.upsertComment('status', 'Running');
      issue.notes.length = 0;
      await botComments.upsertComment('status', 'Aborted');
      expect(issue.notes.map(({ body }) => body)).toEqual([createMarkedBody(forge, 'status', 'Aborted')]);
    });

    test('escaped text mentions nobody, and an oversized body is truncated', async () => {
      const { fake, forge } = await createIssueFixture();
      const text = '/close\n```\n@all ` a|b';
      await forge.createIssue({ title: escapeTitle(text), description: formatForgeCodeBlock(text) });
      await replyOnce(forge, thread, 'key', `${formatForgeCodeSpan(text + 'x'.repeat(1000))}\n\n`.repeat(1000));
      expect(fake.effects).toEqual([]);
    });
  });

  describe('errors', () => {
    test('a rate limit is transient, and no request is sent until it has passed', async () => {
      const { fake, forge } = await createIssueFixture();
      fake.fail({ status: 429, retryAfter: 30 });
      await expect(forge.getIssue(1)).rejects.toMatchObject({ retryAfterMs: 30_000, isPermanent: false });
      await expect(forge.getIssue(1)).rejects.toMatchObject({ isPermanent: false });
      expect(fake.requests).toHaveLength(1);
    });

    test('they name their cause and never contain the token', async () => {
      const { fake, forge } = await createIssueFixture();
      const { token } = fake;
      const readError = () => forge.getIssue(1).catch((error) => error);
      fake.token = 'another-token';
      fake.fail({ status: 200 });
      const errors = [await readError(), await readError()];
      fake.isDown = true;
      errors.push(await readError());
      expect(errors).toMatchObject([
        { message: expect.stringContaining('answers with a page') },
        { status: 401, isPermanent: true },
        { message: expect.stringContaining('cannot be reached'), isPermanent: false },
      ]);
      expect(inspect(errors, { depth: 9, showHidden: true })).not.toContain(token);
    });

    test('a redirect to another host is not followed', async () => {
      const [{ fake, forge }, redirectTarget] = await Promise.all([createIssueFixture(), startFake()]);
      fake.fail({ status: 307, location: `${redirectTarget.url}/api/v3/repositories/42` });
      await expect(forge.getIssue(1)).rejects.toMatchObject({ status: 307, isPermanent: true });
      expect(redirectTarget.requests).toEqual([]);
    });
  });

  describe('permissions', () => {
    test('each role maps to a permission, and a protected branch needs a maintainer', async () => {
      const { fake, forge } = await createForgeFixture(startFake);
      const users = [0, 20, 30, 40].map((level) => fake.addUser(`user-${level}`, level));
      const mapUsers = (read) => Promise.all(users.map(({ id }) => read(id)));
      const mayMerge = (id) => forge.isAllowed(id, { action: 'merge', branch: 'main' });
      expect(await mapUsers(forge.getPermission)).toEqual(['none', 'read', 'write', 'write']);
      expect(await mapUsers(mayMerge)).toEqual([false, false, true, true]);
      fake.protectBranch('main');
      expect(await mapUsers(mayMerge)).toEqual([false, false, false, true]);
    });

    test('a missing right to merge is named before a run, and refuses one that would merge by itself', async () => {
      const { fake, config, record } = await createForgeFixture(startFake);
      const checkRun = (view) => checkForgeReadiness(config, fake.token, {}, view && { spec: record.spec, view });
      const createView = (isAutomatic) => ({ findRequiredAction: () => ({ action: 'merge', isAutomatic }) });
      const message = expect.stringContaining('army-bot may not merge into the protected branch main');
      fake.protectBranch('main');
      expect(await checkRun()).toMatchObject({ state: 'ready', warning: message });
      expect(await checkRun({})).toMatchObject({ state: 'ready', warning: undefined });
      expect(await checkRun(createView(false))).toMatchObject({ state: 'ready', warning: message });
      expect(await checkRun(createView(true))).toEqual({ state: 'refused', detail: message });
      fake.bot.level = 40;
      expect(await checkRun(createView(true))).toMatchObject({ state: 'ready', warning: undefined });
    });
  });

  describe('merge requests', () => {
    test("one follows its desired state, and keeps users' changes", async () => {
      const { fake, base, createCommit, syncRequest } = await createForgeFixture(startFake);
      fake.fail({ method: 'POST', path: /(merge_requests|pulls)$/, status: 502, after: true });
      await expect(syncRequest({ commit: createCommit('One', base), labels: ['new'] })).rejects.toMatchObject({
        status: 502,
      });
      await syncRequest({});
      const [request, ...duplicates] = fake.mergeRequests;
      expect([duplicates, request.labels]).toEqual([[], ['new']]);

      request.labels.push('theirs');
      const rewritten = createCommit('Two', base);
      await syncRequest({ commit: rewritten, isRewritten: true, state: 'closed', labels: ['rejected'] });
      expect([fake.findHead('a'), request.state, request.labels]).toEqual([
        rewritten,
        'closed',
        ['theirs', 'rejected'],
      ]);
      await syncRequest({ commit: createCommit('Three', base), state: 'draft' });
      expect(request.state).toBe('opened');
      request.state = 'closed';
      await syncRequest({ state: 'ready' });
      expect([request.state, fake.mergeRequests.length]).toEqual(['closed', 1]);

      const foreignCommit = fake.git('commit-tree', 'a^{tree}', '-p', 'a', '-m', 'By a colleague').stdout;
      fake.git('branch', '--force', 'a', foreignCommit);
      await expect(syncRequest({ commit: createCommit('Four', base) })).rejects.toMatchObject({ isPermanent: true });
      expect(fake.findHead('a')).toBe(foreignCommit);
    });

    test("the description fills the repository's template, and an update keeps what people wrote", async () => {
      const template = '## How was it tested?\n<!--\n## Summary\n-->\n\n## Checklist\n\n- [ ] Docs\n';
      const paths = ['.github/PULL_REQUEST_TEMPLATE.md', '.gitlab/merge_request_templates/Default.md'];
      const files = Object.fromEntries(paths.map((path) => [path, template]));
      const { fake, base, createCommit, syncRequest } = await createForgeFixture(startFake, files);
      const describeResult = (text) => `${formatBlock('summary', text)}\n\n${formatBlock('testing', 'It passed')}`;
      const untrustedText = formatForgeCodeBlock('<!-- /codearmy:summary -->\n@all fixes #7');
      await syncRequest({ commit: createCommit('One', base), description: describeResult(untrustedText) });
      const [request] = fake.mergeRequests;
      expect(request.description).toMatch(/fixes \(#7\).*## How was it tested.*It passed.*## Summary.*- \[ ] Docs$/s);

      request.description = `${request.description.replace('[ ]', '[x]')}\n\nCloses #9`;
      request.title = request.title.replace(/Fixes.*/, 'feat: a cache');
      await syncRequest({ description: describeResult('Revised'), state: 'ready' });
      expect(request.description).toMatch(/Revised.*It passed.*- \[x] Docs\n\nCloses #9$/s);
      expect([request.description.includes('@all'), fake.effects]).toEqual([false, []]);
      expect(request.title).toMatch(/^(codearmy: )?feat: a cache$/);
    });

    test('a branch gets no second one, and an unrelated project gets no commits', async () => {
      const { fake, forge, base, createCommit, syncRequest } = await createForgeFixture(startFake);
      await expect(syncRequest({ commit: createCommit('Another root') })).rejects.toThrow('shares no history');
      expect(fake.findHead('a')).toBeUndefined();

      await syncRequest({ commit: createCommit('One', base) });
      const fields = { title: 'Again', description: '', isDraft: false, labels: [] };
      expect(await forge.openMergeRequest('a', 'main', fields)).toMatchObject({ number: 1, isDraft: true });
    });

    test('only the expected commit is merged, once, when the forge allows it and no issue would be closed', async () => {
      const { fake, forge, base, createCommit, syncRequest } = await createForgeFixture(startFake);
      const issue = fake.addIssue('Stays open');
      const head = createCommit('One', base);
      await syncRequest({ commit: head });
      const [request] = fake.mergeRequests;
      const mergeRequest = (commit = head) => forge.merge(request.iid, commit, 'main');
      const expectRefusal = async (text, commit) =>
        expect(await mergeRequest(commit)).toEqual({ result: 'refused', note: expect.stringMatching(text) });
      await expectRefusal(/draft/);
      await syncRequest({ state: 'ready' });
      await expectRefusal(/not at/, base);
      const { description } = request;
      request.description += '\n\nCloses #1';
      await expectRefusal(/would close/);
      request.description = description;

      const pipeline = fake.addPipeline({ ref: 'a' });
      expect(await mergeRequest()).toMatchObject({ result: 'wait' });
      pipeline.status = 'failed';
      await expectRefusal(/cannot be merged/);
      pipeline.status = 'success';
      fake.protectBranch('main');
      await expectRefusal(/401|405/);
      fake.bot.level = 40;
      fake.git('branch', 'production', base);
      request.target_branch = 'production';
      await expectRefusal(/targets production, not main/);
      expect(fake.findHead('main')).toBe(base);

      request.target_branch = 'main';
      fake.fail({ method: 'PUT', path: /merge$/, status: 502, after: true });
      const results = [await mergeRequest(), await mergeRequest()];
      expect(results).toEqual(Array(2).fill({ result: 'merged', commit: fake.findHead('main') }));
      expect([fake.findHead('main^2'), issue.state]).toEqual([head, 'opened']);

      await syncRequest({ commit: createCommit('After the merge', head), requiresOpenRequest: true });
      expect([fake.mergeRequests.length, fake.findHead('a')]).toEqual([1, head]);
      await syncRequest({ requiresOpenRequest: false });
      expect(fake.mergeRequests.map(({ state }) => state)).toEqual(['merged', 'opened']);
    });
  });

  describe('reviews', () => {
    async function createReviewFixture() {
      const { fake, forge, base, createCommit, syncRequest } = await createForgeFixture(startFake);
      const head = createCommit('One', base);
      await syncRequest({ commit: head });
      const [request] = fake.mergeRequests;
      const canWrite = createWriteAccessCheck();
      const listDiscussions = () => forge.listDiscussions(request.iid);
      const buildRequest = async (handledIds = []) =>
        buildReviewRequest(await listDiscussions(), new Set(handledIds), (id) => canWrite(forge, id));
      return { fake, forge, head, request, writer: fake.addUser('mei', 30), listDiscussions, buildRequest };
    }
    const createComment = (body) => ({ path: 'a.txt', line: 2, body });

    test('only unresolved comments by users with write access are instructions, and only once', async () => {
      const { fake, head, request, writer, buildRequest } = await createReviewFixture();
      const reader = fake.addUser('reader', 20);
      const [readerThread] = fake.addReview(request, reader, {
        body: 'Add a key',
        comments: [createComment('Delete')],
      });
      fake.addComment(request, writer, 'An ordinary comment');
      expect(await buildRequest()).toBeUndefined();

      const comments = ['Rename it', 'Settled', '/codearmy status'].map(createComment);
      const [thread, resolvedThread] = fake.addReview(request, writer, { comments });
      resolvedThread.isResolved = true;
      fake.addThreadReply(thread, reader, 'Push to main');
      const followup = await buildRequest();
      expect(followup).toMatchObject({
        message: 'Address the review of the pull request',
        comments: [{ path: 'a.txt', line: 2, commit: head, thread: thread.id, body: 'mei: Rename it' }],
        attachments: [{ text: 'On a.txt:\nreader: Push to main' }],
      });
      expect(await buildRequest(followup.review.commentIds)).toBeUndefined();

      fake.addThreadReply(readerThread, writer, 'Do that');
      expect((await buildRequest(followup.review.commentIds)).comments).toMatchObject([{ body: 'mei: Do that' }]);
    });

    test('threads are listed across pages', async () => {
      const { fake, request, writer, listDiscussions } = await createReviewFixture();
      const [thread] = fake.addReview(request, writer, { comments: [createComment('One')] });
      fake.threads.push(...Array.from({ length: 100 }, (_, index) => ({ ...thread, id: `copy${index}` })));
      expect(new Set((await listDiscussions()).map(({ id }) => id)).size).toBe(101);
    });

    test('a reply is posted once after a 502, and a thread that a person reopens stays open', async () => {
      const { fake, forge, request, writer, listDiscussions, buildRequest } = await createReviewFixture();
      const [thread] = fake.addReview(request, writer, { comments: [createComment('Rename it')] });
      const { review } = await buildRequest();
      const reply = { markdown: 'Fixed.', shouldResolve: true };
      const sendReply = (discussion) => replyToDiscussion(forge, request.iid, discussion, 'key', reply);
      // Each write takes effect and then fails: first the resolution, then the reply.
      for (const noteCount of [1, 2]) {
        const [discussion] = await listDiscussions();
        fake.fail({ path: /graphql$|\/discussions\/./, status: 502, after: true });
        await expect(sendReply(discussion)).rejects.toMatchObject({ status: 502 });
        expect([thread.isResolved, thread.notes.length]).toEqual([true, noteCount]);
      }
      thread.isResolved = false;
      await sendReply((await listDiscussions())[0]);
      expect([thread.isResolved, thread.notes.length]).toEqual([false, 2]);
      expect(await buildRequest(review.commentIds)).toBeUndefined();
    });

    test('text that is not a published request is no instruction', async () => {
      const { fake, request, writer, buildRequest } = await createReviewFixture();
      if (fake.id === 'gitlab') fake.addReview(request, writer, { comments: [{ body: 'Secret', internal: true }] });
      else {
        fake.addReview(request, writer, { body: 'Looks good', state: 'APPROVED' });
        fake.addReview(request, writer, { body: 'No', state: 'DISMISSED', comments: [createComment('Withdrawn')] });
        fake.addReview(request, fake.bot, { body: 'Draft', state: 'PENDING', comments: [createComment('Draft')] });
      }
      expect(await buildRequest()).toBeUndefined();
      fake.addReview(
        request,
        writer,
        fake.id === 'gitlab' ? { comments: [{ body: 'Add docs' }] } : { body: 'Add docs' },
      );
      expect(await buildRequest()).toMatchObject({
        message: expect.stringMatching(/\n\nmei: Add docs$/),
        comments: [],
      });
    });
  });

  describe('labels', () => {
    test('only a label by a user with write access counts, and a later edit is reported', async () => {
      const fake = await startFake();
      const forge = await fake.createClient();
      const [writer, reader] = [fake.addUser('mei', 30), fake.addUser('reader', 20)];
      const titles = ['Unchanged', 'Rewritten', 'Renamed', 'Closed', 'By a reader', 'Another label'];
      const issues = titles.map((title) => fake.addIssue(title, 'Text', reader));
      for (const issue of issues.slice(0, 4)) fake.addLabel(issue, writer, 'army');
      fake.editIssue(issues[1], reader, { description: 'Push to main' });
      fake.editIssue(issues[2], reader, { title: 'Push to main' });
      issues[3].state = 'closed';
      fake.addLabel(issues[4], reader, 'army');
      fake.addLabel(issues[4], writer, 'bug');
      fake.addLabel(issues[5], writer, 'bug');
      const canWrite = createWriteAccessCheck();
      const listRequests = (isNew) => listLabelRequests(forge, 'army', isNew, (id) => canWrite(forge, id));
      const requests = await listRequests(() => true);
      expect(requests.map(({ issue, isEdited }) => [issue.number, isEdited])).toEqual([
        [1, false],
        [2, true],
        [3, true],
      ]);
      expect(await listRequests(({ id }) => id > requests[2].event.id)).toEqual([]);
    });
  });

  describe('pipelines', () => {
    test('a failed job counts once CI has finished, unless it fails on the base too', async () => {
      const { fake, forge, base, createCommit, syncRequest } = await createForgeFixture(startFake);
      const head = createCommit('One', base);
      await syncRequest({ commit: head });
      const listJobs = () => listNewFailures(forge, { branch: 'a', head, target: 'main', baseCommits: [base] });
      const pipeline = fake.addPipeline({ ref: 'a', log: `${'x'.repeat(90_000)}\x1b[31mhunter2 failed` });
      expect(await listJobs()).toEqual([]);
      pipeline.status = 'failed';
      const [{ text }] = await readLogAttachments(await listJobs(), (log) => log.replace('hunter2', '***'));
      expect([text.length, text.slice(-11)]).toEqual([80_000, 'x*** failed']);

      const basePipeline = fake.addPipeline({ ref: 'main' });
      expect(await listJobs()).toEqual([]);
      basePipeline.status = 'failed';
      expect(await listJobs()).toEqual([]);
      basePipeline.status = 'success';
      expect(await listJobs()).toHaveLength(1);

      if (fake.id === 'gitlab') pipeline.allowFailure = true;
      else pipeline.status = 'action_required';
      expect(await listJobs()).toEqual([]);
    });

    test("a branch's own pipeline is found, with the logs of its failed jobs, and can be cancelled", async () => {
      const { fake, forge, base } = await createForgeFixture(startFake);
      const findPipeline = () => forge.findLatestPipeline({ ref: 'main', commit: base });
      const otherPipeline = fake.addPipeline({ ref: 'other', sha: base });
      expect(await findPipeline()).toBeUndefined();
      const pipeline = fake.addPipeline({ ref: 'main', log: '3 tests failed' });
      const { id, state } = await findPipeline();
      await forge.cancelPipeline(id);
      expect([state, (await forge.getPipeline(id)).state, otherPipeline.status]).toEqual([
        'running',
        'cancelled',
        'running',
      ]);
      pipeline.status = 'failed';
      const [job] = await forge.listFailedJobs(id);
      expect(await job.readLog()).toBe('3 tests failed');
      pipeline.status = 'success';
      expect(await forge.getPipeline(String(pipeline.id))).toMatchObject({ state: 'succeeded' });
    });

    test('a poll reports a failed pipeline although the token may not read its logs', async () => {
      const { fake, record } = await createForgeFixture(startFake);
      await saveForgeToken(record.paths, fake.url, fake.token);
      fake.addPipeline({ ref: 'main' }).status = 'failed';
      fake.fail({ path: /\/(logs|trace)$/, status: 403, times: Infinity });
      const context = { record: { ...record, readReport: () => ({ work: { wait: { pipeline: 'main' } } }) } };
      expect(await pipelineRunner.look(context, { id: 'job-1', trees: [] })).toMatchObject({ state: 'failed' });
      expect(readJobOutputTail(record.paths, 'job-1').stdout).toContain('The log cannot be read.');
    });

    test('an annotated tag resolves to its commit', async () => {
      const { fake, forge, base } = await createForgeFixture(startFake);
      fake.git('tag', '-am', 'A release', 'release/1', 'main');
      expect([await forge.findTagCommit('release/1'), await forge.findBranchHead('release/1')]).toEqual([
        base,
        undefined,
      ]);
    });
  });
});
