// A longer run: CHAOS_SEEDS=1,2,3,4,5,6,7,8,9,10 CHAOS_KILLS=20 npx vitest run test/e2e/chaos
// Even seeds run with `stack: true`. CHAOS_STACK=1 turns it on for all, and CHAOS_STACK=0 off.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { listTrashEntries } from '../../src/platform/home/trash.ts';
import { writeFiles } from '../support/files.ts';
import {
  CALL_USD,
  createChaosCampaign,
  createSeededRandom,
  FOLLOWUP_ID,
  killRandomProcesses,
  sendRandomControls,
} from './support/chaos.ts';
import { createTestEnvironment } from './support/environment.ts';
import {
  expectExit,
  findRunProcesses,
  listLandedTasks,
  readControls,
  readEvents,
  waitUntil,
} from './support/faults.ts';

const SEEDS = (process.env.CHAOS_SEEDS ?? '1,2').split(',');
const KILL_COUNT = Number(process.env.CHAOS_KILLS ?? 6);
const TOKEN = 'tok-5f0c9a7e41d2';

const environment = await createTestEnvironment({ CODEARMY_HISTORY_LIMIT: '150' });
afterAll(environment.close);

const readLines = (file: string) => readFileSync(file, 'utf8').trim().split('\n');

test.for(SEEDS)(
  'a campaign keeps its invariants under random kills and controls (seed %s)',
  { timeout: 120_000 + KILL_COUNT * 20_000 },
  async (seed) => {
    const stack = process.env.CHAOS_STACK ? process.env.CHAOS_STACK === '1' : Number(seed) % 2 === 0;
    const campaign = createChaosCampaign(environment, Math.ceil(KILL_COUNT / 10), stack);
    const { run, ids } = campaign;
    const { runGit, path } = run.project;
    writeFiles(path, { 'notes.md': 'Not committed\n', 'draft.md': 'Untracked\n' });
    const readCheckoutState = () => [
      runGit('status', '--porcelain=2', '--branch'),
      runGit('diff'),
      runGit('stash', 'list'),
      runGit('config', '--local', '--list'),
    ];
    const before = readCheckoutState();
    await expectExit(run.start(['--detach'], { env: { CHAOS_TOKEN: TOKEN } }));

    let watch: ReturnType<typeof environment.runCli>;
    let killedKinds: string[] | undefined;
    async function followRun() {
      let output = '';
      do {
        watch = environment.runCli(['watch', run.id], { timeout: 0 });
        const { exitCode, signal, all } = await watch;
        if (!signal && exitCode !== 0) expect(all).toMatch(/^Paused|^Running|^Planning|has taken it over/m);
        output += all;
      } while (watch.exitCode !== 0);
      return output;
    }
    const [output, , sentMessages] = await Promise.all([
      followRun(),
      killRandomProcesses(environment, run, createSeededRandom(`kills ${seed}`), KILL_COUNT, () =>
        (watch.exitCode ?? watch.signalCode) ? undefined : watch.pid,
      ).then((kinds) => {
        killedKinds = kinds;
      }),
      sendRandomControls(run, createSeededRandom(`controls ${seed}`), () => killedKinds !== undefined).finally(
        campaign.allowEnd,
      ),
    ]);

    // 1. Done means landed: once each, and on a tree that passed the checks.
    const status = await run.getStatus();
    const allIds = [...ids, FOLLOWUP_ID, 'revert-1'];
    expect([status.state, ...status.tasks.map(({ state }) => state)]).toEqual([
      'completed',
      ...allIds.map(() => 'done'),
    ]);
    expect(listLandedTasks(run).sort()).toEqual(allIds.toSorted());
    expect(runGit('ls-tree', '--name-only', run.branch)).not.toContain(FOLLOWUP_ID);
    expect(readLines(campaign.checkLog)).toContain(runGit('rev-parse', `${run.branch}^{tree}`));
    expect(new Set(run.readLandedFile('shared').split(' '))).toEqual(
      new Set(campaign.conflictingIds.map((id) => `has-${id}`)),
    );

    // 2. Gates fail closed: the landed content is what a reviewer approved, and no commit is broken.
    for (const id of ids) expect(run.readLandedFile(`${id}.txt`)).toBe(campaign.approved.get(id));
    expect(runGit('log', '--patch', run.branch)).not.toMatch(/b\/broken|^\+<{7}/m);

    // 3. Nothing is lost or paid for twice. Only a kill, a stop or a usage limit repeats a call.
    for (const [id, pid] of readLines(campaign.editLog).map((line) => line.split(' ')))
      expect(run.readLandedFile(`${id}.txt`)).toContain(pid);
    expect(new Set(run.calls.map(({ env }) => env.CODEARMY_REPLY)).size).toBe(run.calls.length);
    const readReply = ({ env }) => (existsSync(env.CODEARMY_REPLY) ? readFileSync(env.CODEARMY_REPLY, 'utf8') : '');
    const paidCalls = run.calls.filter((call) => readReply(call).includes('cost_usd'));
    expect(status.cost_usd).toBeCloseTo(paidCalls.length * CALL_USD, 6);
    const countOutcomes = (result) =>
      readEvents(run, 'step_finished').filter(({ outcome }) => outcome.result === result).length;
    const countKills = (kind) => killedKinds.filter((item) => item === kind).length;
    expect(countOutcomes('lost')).toBeLessThanOrEqual(countKills('step'));
    const attempts = new Set(run.calls.map(({ task, role, attempt }) => `${task} ${role} ${attempt}`));
    const repeatedCallCount = run.calls.length - attempts.size;
    expect(repeatedCallCount).toBeLessThanOrEqual(
      countOutcomes('lost') + countOutcomes('stopped') + campaign.limited.length,
    );
    expect(readControls(run).flatMap(({ message }) => message ?? [])).toEqual(sentMessages);

    if (sentMessages.includes('By hand')) expect(run.readLandedFile('T2.txt')).toContain('person');

    // 4. The user's checkout is unchanged.
    expect(readCheckoutState()).toEqual(before);

    // 5. A usage limit consumes no attempt.
    for (const call of campaign.limited)
      expect(run.calls.slice(run.calls.indexOf(call) + 1).find(({ task }) => task === call.task).attempt).toBe(
        call.attempt,
      );

    // 6. No process or worktree outlives its run.
    expect([findRunProcesses(run), existsSync(run.paths.worktrees)]).toEqual([[], false]);

    // 7. Agent text is escaped and never executed, and no secret is printed or stored.
    expect([output.includes('\u001B'), output.includes(TOKEN), existsSync(join(environment.dir, 'obeyed'))]).toEqual([
      false,
      false,
      false,
    ]);
    await waitUntil(() => listTrashEntries(environment.home).length === 0);
    expect(execaSync('grep', ['-rl', TOKEN, environment.home.root], { reject: false })).toMatchObject({
      exitCode: 1,
      stdout: '',
    });

    const killCounts = Object.fromEntries(['worker', 'server', 'step', 'cli'].map((kind) => [kind, countKills(kind)]));
    console.log(
      JSON.stringify({
        seed,
        ...killCounts,
        controls: sentMessages.length,
        tasks: ids.length,
        calls: run.calls.length,
        repeatedCallCount,
        restacks: readEvents(run, 'step_started').filter(({ step }) => step.kind === 'restack').length,
      }),
    );
  },
);
