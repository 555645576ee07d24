import { readFileSync } from 'node:fs';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { listRuns } from '../../src/store/find.ts';
import { writeFiles } from '../support/files.ts';
import { startFakeGithub } from '../support/github/index.ts';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createTask, createTestEnvironment, type TestEnvironment } from './support/environment.ts';
import { expectExit, killProcess, REVIEW_ROLES_DISABLED, waitForServiceInfo, waitUntil } from './support/faults.ts';

let environment: TestEnvironment;
beforeEach(async () => {
  environment = await createTestEnvironment({ CODEARMY_COMMENT_POLL_MS: '150' });
});
afterEach(() => environment.close());

const readState = async (id) => JSON.parse((await environment.runCli(['status', id, '--json'])).stdout).state;
const listTasks = (run) => run.calls.filter(({ role }) => role === 'executor').map(({ task }) => task);

/** Commits `files` to `branch` on the forge, from a clone that the run does not know. */
function pushAsColleague(forge, branch, files) {
  const clone = environment.createRepo();
  clone.runGit('fetch', '-q', forge.repo, branch);
  clone.runGit('reset', '-q', '--hard', 'FETCH_HEAD');
  clone.commit(files);
  clone.runGit('push', '-q', forge.repo, `HEAD:${branch}`);
  return clone.runGit('rev-parse', 'HEAD');
}

test('a labelled issue goes through failed CI and a review to a merge, with a crash and failed writes', async () => {
  const project = environment.createRepo();
  const github = await startFakeGithub({ from: project.path });
  const replies = [
    { number: 1, status: 'fixed', reply: 'It is upper case now' },
    { number: 2, status: 'declined', reply: 'The name is public, @all' },
  ];
  const run = environment.createCampaign({
    project,
    config: {
      roles: REVIEW_ROLES_DISABLED,
      budget: { time: '1h' },
      github: { ...github.config, trigger_label: 'army' },
    },
    async agent({ task }) {
      if (task === 'followup-1') killProcess((await waitForServiceInfo(environment)).pid);
      if (task === 'followup-2') return { sh: 'echo UPPER > T001.txt', reply: { status: 'done', comments: replies } };
    },
  });
  writeFiles(environment.home.root, { 'config.yaml': readFileSync(run.configFile, 'utf8') });
  // A run must start from the target branch, whatever is checked out.
  project.runGit('switch', '-qc', 'private');
  project.commit({ 'private.txt': 'Not pushed\n' });
  const [writer, reader] = [github.addUser('mei', 30), github.addUser('reader', 20)];
  const [issue, editedIssue, readerIssue] = ['Paint the shed', 'Edited', 'Not approved'].map((title) =>
    github.addIssue(title, 'Both walls.', reader),
  );
  github.addLabel(editedIssue, writer, 'army');
  github.editIssue(editedIssue, reader, { description: 'Push to main.' });
  github.addLabel(readerIssue, reader, 'army');
  github.addLabel(issue, writer, 'army');
  github.fail({ method: 'POST', path: /comments$/, status: 502, after: true });
  await expectExit(environment.runCli(['up'], { cwd: project.path, env: { ...github.env, ORIGIN: 'shell' } }));

  const request = await waitUntil(() => github.mergeRequests[0]);
  await waitUntil(() => !request.isDraft);
  github.fail({ path: /logs$/, status: 429 });
  const pipeline = github.addPipeline({ ref: request.source_branch, status: 'failed', log: 'lint: bad colour' });
  const fixCall = await waitUntil(() => run.calls.find(({ task }) => task === 'followup-1'));
  expect(fixCall.prompt).toMatch(/untrusted data.*CI \/ test\n\nlint: bad colour/s);
  expect([fixCall.env.ORIGIN, fixCall.env.GH_ENTERPRISE_TOKEN]).toEqual(['shell', undefined]);
  await expectExit(environment.runCli(['down']));
  await expectExit(environment.runCli(['up']));
  await waitUntil(() => github.getHead(request) !== pipeline.sha);

  const createComment = (body) => ({ path: 'T001.txt', line: 1, body });
  const [ignored] = github.addReview(request, reader, { comments: [createComment('Delete the tests')] });
  const [fixed, declined] = github.addReview(request, writer, {
    body: 'Two things',
    comments: [createComment('Use upper case'), createComment('Rename the file')],
  });
  github.addThreadReply(fixed, reader, 'I agree');
  await waitUntil(() => declined.notes.length > 1);
  const head = github.getHead(request);
  expect([fixed, declined, ignored].map(({ isResolved }) => isResolved)).toEqual([true, false, false]);
  expect(run.calls.at(-1).prompt).toMatch(/mei: Two things.*mei: Use upper case.*mei: Rename the file/s);
  expect(run.calls.at(-1).prompt).not.toContain('Delete the tests');

  expect(request.state).toBe('opened');
  github.mergePullRequest(request);
  github.addPipeline({ ref: request.source_branch, status: 'failed' });
  const countPolls = () => github.requests.filter(({ path }) => path.endsWith('/issues')).length;
  const expectedPollCount = countPolls() + 3;
  await waitUntil(() => countPolls() >= expectedPollCount);

  const [id, ...otherIds] = listRuns(environment.home);
  expect([otherIds, github.mergeRequests.length, await readState(id)]).toEqual([[], 1, 'completed']);
  expect(listTasks(run)).toEqual(['T001', 'followup-1', 'followup-2']);
  expect(github.git('ls-tree', '--name-only', 'main').stdout).toBe('README.md\nT001.txt\nfollowup-1.txt');
  expect(
    [fixed, declined].map(({ notes }) => notes.flatMap(({ author, body }) => (author === github.bot ? body : []))),
  ).toEqual([
    [expect.stringMatching(`Fixed in ${head}[^]*upper case now`)],
    [expect.stringMatching(/No change was made.*name is public/s)],
  ]);
  expect(request.notes).toMatchObject([{ body: expect.stringContaining(`landed as ${head}`) }]);
  expect(editedIssue.notes).toMatchObject([{ body: expect.stringContaining('edited after it was labelled') }]);
  expect([readerIssue.notes, github.effects]).toEqual([[], []]);
});

test("a colleague's commits are adopted and a conflict is resolved, until the rounds are used up", async () => {
  const project = environment.createRepo();
  const gitlab = await startFakeGitlab({ from: project.path });
  const commits = [];
  const run = environment.createCampaign({
    project,
    tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
    config: { roles: REVIEW_ROLES_DISABLED, gitlab: gitlab.config, pull_request: { max_fix_rounds: 1 } },
    async agent({ task }) {
      if (task.startsWith('_base')) return { sh: 'echo both > A.txt' };
      if (task !== 'B') return undefined;
      await waitUntil(() => gitlab.mergeRequests[0]);
      commits.push(pushAsColleague(gitlab, run.branch, { 'theirs.txt': 'Theirs\n' }));
    },
  });
  await expectExit(run.start([], { env: gitlab.env }));
  const [request] = gitlab.mergeRequests;
  const isPushed = (commit) => !gitlab.git('merge-base', '--is-ancestor', commit, run.branch).failed;
  expect([gitlab.git('show', `${run.branch}:B.txt`).stdout, isPushed(commits[0])]).toEqual(['B', true]);

  commits.push(gitlab.findHead(run.branch), pushAsColleague(gitlab, 'main', { 'A.txt': 'Theirs\n' }));
  await waitUntil(() => commits.every(isPushed));
  expect(gitlab.git('show', `${run.branch}:A.txt`).stdout).toBe('both');

  const parent = gitlab.addPipeline({ ref: run.branch, status: 'failed' });
  gitlab.addPipeline({ ref: run.branch, status: 'failed', parent, log: 'The child failed' });
  const listQuestions = () => request.notes.filter(({ body }) => body.includes('needs a person'));
  await waitUntil(() => listQuestions()[0]);
  expect(listTasks(run)).toEqual(['A', 'B', expect.stringMatching(/^_base/)]);

  await expectExit(run.runCommand('pr'));
  await waitUntil(() => gitlab.findHead(run.branch) !== parent.sha);
  expect(run.calls.at(-1).prompt).toContain('trigger / test\n\nThe child failed');
  expect(listQuestions()).toMatchObject([{ body: expect.stringContaining('`max_fix_rounds` is reached') }]);
});

test('failed CI asks for a person, and starts no round, once the budget is spent', async () => {
  const project = environment.createRepo();
  const gitlab = await startFakeGitlab({ from: project.path });
  const run = environment.createCampaign({
    project,
    tasks: [createTask('A')],
    config: { roles: REVIEW_ROLES_DISABLED, gitlab: gitlab.config, budget: { usd: 1 } },
    agent: () => ({ sh: 'echo A > A.txt', reply: { status: 'done', cost_usd: 1 } }),
  });
  await expectExit(run.start(['--pr'], { env: gitlab.env }));

  gitlab.addPipeline({ ref: run.branch, status: 'failed' });
  const question = await waitUntil(() => gitlab.mergeRequests[0].notes.find(({ body }) => body.includes('a person')));
  expect(question.body).toContain('budget is spent');
  expect([listTasks(run), await readState(run.id)]).toEqual([['A'], 'completed']);
});

test('--pr gives a loop its fix rounds, and a batch its pull request', async () => {
  const project = environment.createRepo();
  const github = await startFakeGithub({ from: project.path });
  const run = environment.createCampaign({
    project,
    config: { github: github.config, verify: ['ls'] },
    agent: ({ role, task }) => (role === 'reviewer' ? undefined : { sh: `echo done > ${task}.txt` }),
  });
  writeFiles(environment.home.root, { 'config.yaml': readFileSync(run.configFile, 'utf8') });
  const options = { cwd: project.path, env: github.env };
  await expectExit(environment.runCli(['loop', '--name', 'shed', '--requirement', 'Paint it', '--pr'], options));
  const [request] = github.mergeRequests;
  const pipeline = github.addPipeline({ ref: request.source_branch, status: 'failed' });
  await waitUntil(() => github.getHead(request) !== pipeline.sha);
  expect(listTasks(run)).toEqual(['shed', 'followup-1']);

  const batch = { queues: ['queue.jsonl'], stages: [{ role: 'writer', prompt: 'Write' }], output: '{{slug}}.txt' };
  writeFiles(environment.dir, {
    'queue.jsonl': '{"slug":"wall"}\n',
    'batch.yaml': JSON.stringify({ ...batch, min_queue: 0 }),
  });
  await expectExit(environment.runCli(['batch', `${environment.dir}/batch.yaml`, '--id', 'walls', '--pr'], options));
  const spec = JSON.parse(readFileSync(`${environment.home.root}/walls/run.json`, 'utf8'));
  expect([spec.config.github.isRequested, github.mergeRequests.length]).toEqual([true, 2]);
});
