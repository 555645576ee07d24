import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTestEnvironment } from './support/environment.ts';
import {
  APPROVE,
  createReworkAction,
  expectToContainAll,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
} from './support/outcome.ts';
import { createScriptedCampaign } from './support/scripted-campaign.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const [EXECUTOR, DEBUGGER, REVIEWER] = ['executor', 'debugger', 'reviewer'];

const flagFile = join(environment.dir, 'flag');
const times = {};
const run = createScriptedCampaign(environment, {
  plain: { executor: [{ sh: 'echo 1 > plain.txt', reply: { status: 'done', summary: 'Hit a 429 rate limit' } }] },
  later: { fields: { depends_on: ['plain'] }, executor: [{ sh: 'cp plain.txt later.txt' }] },
  needless: { executor: [{ reply: { status: 'unchanged', summary: 'It holds already' } }] },
  lazy: {
    executor: [{ reply: { status: 'unchanged' } }, undefined],
    reviewer: [createReworkAction('It is needed'), APPROVE],
  },
  crashing: { executor: [{ sh: 'echo half > half.txt; echo "out of cheese" >&2; exit 7' }] },
  red: { executor: [{ sh: 'echo mould > bad' }], debugger: [{ sh: 'mv bad red.txt' }] },
  vandal: {
    executor: [{ sh: 'echo 1 > before.txt' }, { sh: 'rm -rf "$PWD"' }],
    reviewer: [createReworkAction('Tidy up'), APPROVE],
  },
  unsure: { executor: [{ reply: { status: 'blocked', blocked: { reason: 'Which port?' } } }] },
  reworked: {
    executor: [{ sh: 'echo a > twice.txt' }, { sh: 'echo b >> twice.txt' }],
    reviewer: [createReworkAction('Add b'), APPROVE],
  },
  timed: {
    executor: [
      () => {
        times.due = Date.now() + 2000;
        const wait = { time: new Date(times.due).toISOString() };
        return { sh: 'echo early > timed.txt', reply: { status: 'waiting', wait } };
      },
      () => {
        times.woken = Date.now();
        return { sh: 'echo late >> timed.txt' };
      },
    ],
  },
  polling: {
    executor: [
      {
        reply: {
          status: 'waiting',
          wait: { until: `cat ${flagFile} || { echo "job $((6 * 7))" > ${flagFile}; false; }` },
        },
      },
      undefined,
    ],
  },
  mistyped: {
    executor: [
      { reply: { status: 'waiting', wait: { until: 'tset-e ready' } } },
      { reply: { status: 'waiting', wait: { until: '/dev/null' } } },
      undefined,
    ],
  },
  own: { fields: { verify: ['test -e own.txt'] }, executor: [{ sh: 'echo 1 > other.txt' }] },
  hidden: {
    fields: { verify: ['test -e ignored || test -e hidden.txt'] },
    executor: [{ sh: 'echo 1 > ignored; echo 1 > shown.txt' }],
  },
  trespass: { executor: [{ sh: 'echo new > vault/key' }], debugger: [{ sh: 'echo old > vault/key; echo 1 > ok' }] },
  study: {
    fields: { kind: 'research', artifacts: ['notes.md'] },
    executor: [
      {
        sh: 'echo 1 > scratch.txt; cp scratch.txt "$CODEARMY_RESULTS"; ln -s "$PWD/scratch.txt" "$CODEARMY_RESULTS/notes.md"',
      },
    ],
    debugger: [{ sh: 'cd "$CODEARMY_RESULTS"; rm notes.md; echo "Use a trie" > notes.md' }],
  },
});
let tasks = {};
let stderr = '';
beforeAll(async () => {
  ({ tasks, stderr } = await runAndExpectExit(0, run));
});

test('a change is checked, reviewed and landed as one commit, whatever its summary mentions', () => {
  expect(run.getCalledRoles('plain')).toEqual([EXECUTOR, REVIEWER]);
  expect(tasks.plain).toMatchObject({ state: 'done', attempts: 1 });
  expect(run.project.runGit('show', '--format=%s', '--name-only', tasks.plain.commit)).toBe('Task plain\n\nplain.txt');
});

test('a later task finds the file that an earlier one wrote', () => {
  expect(run.readLandedFile('later.txt')).toBe('1');
});

test('a task that needs no change is done only if the reviewer agrees', () => {
  expect(run.getCalledRoles('needless')).toEqual([EXECUTOR, REVIEWER]);
  expectToContainAll(getPrompts(run, REVIEWER, 'needless')[0], 'no change was needed', 'It holds already', 'exited 0');
  expect(run.project.runGit('log', '--format=%s', run.branch)).not.toContain('needless');
  expect(run.getCalledRoles('lazy')).toEqual([EXECUTOR, REVIEWER, EXECUTOR, REVIEWER]);
  expect(run.readLandedFile('lazy.txt')).toBe('lazy');
});

test('the debugger gets the failure and the edits of an executor that crashed', () => {
  expect(run.getCalledRoles('crashing')).toEqual([EXECUTOR, DEBUGGER, REVIEWER]);
  expect(getPrompts(run, DEBUGGER, 'crashing')[0]).toContain('out of cheese');
  expect(run.readLandedFile('half.txt')).toBe('half');
});

test('the debugger gets the output of a failed check, before any review', () => {
  expect(run.getCalledRoles('red')).toEqual([EXECUTOR, DEBUGGER, REVIEWER]);
  expect(getPrompts(run, DEBUGGER, 'red')[0]).toContain('found mould');
  expect(tasks.red.attempts).toBe(2);
});

test('an agent that removes its worktree loses only that attempt', () => {
  expect(run.getCalledRoles('vandal')).toEqual([EXECUTOR, REVIEWER, EXECUTOR, DEBUGGER, REVIEWER]);
  expect(run.readLandedFile('before.txt')).toBe('1');
});

test('a condition that cannot be run ends its wait, and both the user and the executor are told why', () => {
  expect(run.getCalledRoles('mistyped')).toEqual([EXECUTOR, EXECUTOR, EXECUTOR, REVIEWER]);
  expect(stderr).toMatch(/mistyped: The command .* cannot be run: `tset-e ready` exited 127: .*not found/);
  const lastPrompt = getPrompts(run, EXECUTOR, 'mistyped')[2];
  expectToContainAll(lastPrompt, 'command cannot be run', 'exited 127', 'exited 126');
  expect(lastPrompt).not.toContain('A person ended it');
});

test('triage can clear what blocked the executor', () => {
  expect(run.getCalledRoles('unsure')).toEqual([EXECUTOR, DEBUGGER, REVIEWER]);
  expectToContainAll(getPrompts(run, DEBUGGER, 'unsure')[0], 'says that it is blocked', 'Which port?');
});

test('a rework goes to the executor, with the findings and the work so far', () => {
  expect(run.getCalledRoles('reworked')).toEqual([EXECUTOR, REVIEWER, EXECUTOR, REVIEWER]);
  expect(getPrompts(run, EXECUTOR, 'reworked')[1]).toContain('Add b');
  expect(getPrompts(run, REVIEWER, 'reworked')[1]).toContain('Add b');
  expect(run.readLandedFile('twice.txt')).toBe('a\nb');
});

test('a wait for a time keeps the edits and costs no attempt', () => {
  expect(times.woken).toBeGreaterThanOrEqual(times.due);
  expect(run.readLandedFile('timed.txt')).toBe('early\nlate');
  expect(tasks.timed.attempts).toBe(1);
});

test('a condition is polled until it is true, and the executor gets its output', () => {
  expect(run.getCalledRoles('polling')).toEqual([EXECUTOR, EXECUTOR, REVIEWER]);
  expect(getPrompts(run, EXECUTOR, 'polling')[1]).toContain('job 42');
});

test("a task's own check must pass too", () => {
  expect(run.getCalledRoles('own')).toEqual([EXECUTOR, DEBUGGER, REVIEWER]);
  expect(getPrompts(run, DEBUGGER, 'own')[0]).toContain('`test -e own.txt` exited 1');
});

test('a check cannot pass on an ignored file that would not land', () => {
  expect(run.getCalledRoles('hidden')).toEqual([EXECUTOR, DEBUGGER, REVIEWER]);
});

test('a change to a protected path is rejected', () => {
  expect(getPrompts(run, DEBUGGER, 'trespass')[0]).toMatch(/protected paths.*vault\/key/);
  expect(run.readLandedFile('vault/key')).toBe('old');
});

test('research delivers real files in results/, and nothing lands', () => {
  expect(run.getCalledRoles('study')).toEqual([EXECUTOR, DEBUGGER, REVIEWER]);
  expect(getPrompts(run, REVIEWER, 'study')[0]).toContain('Use a trie');
  expect(run.readRecordFile('phases/P01/tasks/study/results/notes.md')).toBe('Use a trie\n');
  expect(tasks.study).toMatchObject({ state: 'done', commit: null });
  expect(listLandedFiles(run)).not.toContain('scratch.txt');
});
