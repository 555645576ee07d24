import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { saveForgeToken } from '../../src/integrations/forge/token.ts';
import { getHomePaths, getRunPaths } from '../../src/platform/home/paths.ts';
import { CommentPoller } from '../../src/service/comments/poller.ts';
import { readSyncState, saveSyncState } from '../../src/store/forge/sync-state.ts';
import { PROJECT } from '../support/fake-forge.ts';
import { startFakeGithub } from '../support/github/index.ts';

const RUN_COUNT = 20;
const THREAD_COUNT = 2 * RUN_COUNT;

/** Live runs that each report to two threads. `pollFor` advances the clock, and returns the requests that were sent. */
async function createPoller() {
  const github = await startFakeGithub();
  const home = getHomePaths(mkdtempSync(join(tmpdir(), 'poller-')));
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => {
    vi.useRealTimers();
    rmSync(home.root, { recursive: true });
  });
  const createThread = () => ({ number: github.addIssue('Thread').iid, url: github.url });
  const records = [];
  for (let index = 0; index < RUN_COUNT; index++) {
    const spec = { id: `run${index}`, config: { github: { url: github.url, project: PROJECT.path } } };
    const record = { spec, paths: getRunPaths(home, spec.id), model: {}, state: { createdAt: 1 } };
    const result = { ...createThread(), commit: '', digest: '', labels: [], isClosedByUs: false };
    await saveForgeToken(record.paths, github.url, github.token);
    await saveSyncState(record, { ...readSyncState(record), issue: createThread(), mergeRequests: { result } });
    records.push(record);
  }
  const listComments = vi.spyOn(await github.createClient(), 'listComments');
  const poller = new CommentPoller(home, () => records);
  async function pollFor(seconds: number) {
    github.requests.length = 0;
    for (let elapsed = 0; elapsed < seconds; elapsed += 5) {
      await poller.poll();
      await setImmediate();
      await Promise.allSettled(listComments.mock.results.map(({ value }) => value));
      await setImmediate();
      vi.setSystemTime(Date.now() + 5000);
    }
    return github.requests.map(({ status }) => status);
  }
  return { github, pollFor };
}

test('the comment polls of 20 runs count towards the primary limit only for a thread that has changed', async () => {
  const { github, pollFor } = await createPoller();
  await pollFor(15);
  github.addComment(github.issues[0], github.addUser('mei', 30), 'A remark');
  const statuses = await pollFor(60);
  expect(statuses.filter((status) => status !== 304)).toEqual([200]);
  // The secondary limit is 900 reads a minute.
  expect(statuses.length).toBeGreaterThan(THREAD_COUNT);
  expect(statuses.length).toBeLessThanOrEqual(4 * THREAD_COUNT);
});

test('after the primary limit is spent, no run polls until it is reset', async () => {
  const { github, pollFor } = await createPoller();
  const logError = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logError.mockRestore());
  github.remainingRequestCount = 0;
  expect(await pollFor(15)).toContain(403);
  github.remainingRequestCount = 5000;
  expect(await pollFor(1700)).toEqual([]);
  expect((await pollFor(120)).filter((status) => status === 200)).toHaveLength(THREAD_COUNT);
});
