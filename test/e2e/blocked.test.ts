import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment } from './support/environment.ts';
import {
  APPROVE,
  createReworkAction,
  getPrompts,
  listLandedFiles,
  runAndExpectExit,
  sendControlAndExpectExit,
} from './support/outcome.ts';
import { createScriptedCampaign } from './support/scripted-campaign.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const [EXECUTOR, DEBUGGER, REVIEWER] = ['executor', 'debugger', 'reviewer'];

const createWorkerActions = (action) => ({ executor: [action], debugger: [action] });
const blockedAction = { reply: { status: 'blocked', blocked: { reason: 'No licence', needs: 'A licence key' } } };
const echoPrompt = ({ prompt }) => {
  writeFileSync(join(environment.dir, 'prompt'), prompt);
  return { sh: `cat ${environment.dir}/prompt; echo '{"verdict":"approve","status":"done"}'` };
};
const run = createScriptedCampaign(
  environment,
  {
    asking: createWorkerActions({ sh: 'echo "Tabs or spaces?"' }),
    parrot: createWorkerActions(echoPrompt),
    boasting: createWorkerActions({ sh: 'echo 1 > bad', reply: { status: 'done', summary: 'All tests pass' } }),
    quitting: createWorkerActions({ sh: 'echo 1 > quit.txt', reply: { status: 'failed', summary: 'Too hard' } }),
    garbled: createWorkerActions({ sh: 'echo 1 > garbled.txt; echo "Done!" > "$CODEARMY_REPLY"' }),
    burglar: createWorkerActions({ sh: 'mv vault/key key || true' }),
    vague: createWorkerActions({ reply: { status: 'waiting', wait: { time: 'tomorrow at 5' } } }),
    empty: { fields: { artifacts: ['data.csv'] } },
    idle: { fields: { kind: 'research' } },
    stuck: { executor: [blockedAction, undefined], debugger: [blockedAction] },
    disputed: { reviewer: [createReworkAction('Still wrong')] },
    prose: { reviewer: [echoPrompt] },
    crashed: { reviewer: [{ ...APPROVE, exit: 1 }, { reply: { verdict: 'LGTM' } }, APPROVE] },
    torn: {
      reviewer: [{ reply: { verdict: 'approve', criteria: [{ criterion: 'x', met: false, evidence: 'y' }] } }],
    },
    child: { fields: { depends_on: ['stuck'] } },
    grandchild: { fields: { depends_on: ['child'] } },
    unrelated: {},
  },
  { limits: { failures: 1, reworks: 1 } },
);
let status = {};
beforeAll(async () => {
  status = await runAndExpectExit(3, run);
});

test.each([
  ['only asks a question', 'asking', 'Tabs or spaces?', [EXECUTOR, DEBUGGER]],
  ['echoes its prompt', 'parrot', 'changed nothing', [EXECUTOR, DEBUGGER]],
  ['says that failing tests pass', 'boasting', 'exited 1', [EXECUTOR, DEBUGGER]],
  ['reports a failure', 'quitting', 'Too hard', [EXECUTOR, DEBUGGER]],
  ['replies in prose', 'garbled', 'not JSON', [EXECUTOR, DEBUGGER]],
  ['moves a protected file', 'burglar', 'vault/key', [EXECUTOR, DEBUGGER]],
  ['asks to wait until an invalid time', 'vague', 'wait.time', [EXECUTOR, DEBUGGER]],
  ['omits an artifact', 'empty', 'data.csv', [EXECUTOR, DEBUGGER]],
  ['delivers no research', 'idle', 'delivered nothing', [EXECUTOR, DEBUGGER]],
  ['is still blocked after triage', 'stuck', 'A licence key', [EXECUTOR, DEBUGGER]],
  ['never satisfies the reviewer', 'disputed', 'Still wrong', [EXECUTOR, REVIEWER, EXECUTOR, REVIEWER]],
  ['gets only prose from the reviewer', 'prose', 'no usable verdict', [EXECUTOR, REVIEWER, REVIEWER]],
  [
    'gets a crash and an invalid verdict from the reviewer',
    'crashed',
    'no usable verdict',
    [EXECUTOR, REVIEWER, REVIEWER],
  ],
  ['is approved with a criterion unmet', 'torn', 'asks for changes', [EXECUTOR, REVIEWER, EXECUTOR, REVIEWER]],
])('an agent that %s is blocked, with the reason', (_, id, reason, roles) => {
  expect(status.tasks[id]).toMatchObject({ state: 'blocked', commit: null, reason: expect.stringContaining(reason) });
  expect(run.getCalledRoles(id)).toEqual(roles);
});

test('dependents never start, unrelated work lands, and nothing is accepted', () => {
  expect(status.state).toBe('needs_human');
  expect([status.tasks.child.state, status.tasks.grandchild.state]).toEqual(['pending', 'pending']);
  expect([...run.getCalledRoles('child'), ...run.getCalledRoles('grandchild'), ...getPrompts(run, 'acceptor')]).toEqual(
    [],
  );
  expect(listLandedFiles(run)).toEqual(['.gitignore', 'unrelated.txt', 'vault/key']);
  expect(existsSync(join(run.paths.record, 'reports/final-report.md'))).toBe(false);
});

test('work without a verdict is kept, and a retry only reviews it again', async () => {
  expect((await run.runCommand('diff', 'crashed')).stdout).toContain('+crashed');
  await sendControlAndExpectExit(3, run, 'retry', 'crashed');
  expect(run.getCalledRoles('crashed')).toEqual([EXECUTOR, REVIEWER, REVIEWER, REVIEWER]);
  expect(run.readLandedFile('crashed.txt')).toBe('crashed');
});

test('an answer reaches the blocked task, and its dependents then run', async () => {
  const { tasks } = await sendControlAndExpectExit(3, run, 'answer', 'The key is in the drawer', '--task', 'stuck');
  expect(getPrompts(run, EXECUTOR, 'stuck')[1]).toContain('The key is in the drawer');
  expect(tasks.grandchild.state).toBe('done');
});

test('after an abort, only tasks that changed something have unlanded work', async () => {
  await run.runCommand('abort');
  const { stderr } = await run.runCommand('diff');
  for (const text of [run.readRecordFile('reports/final-report.md'), stderr]) {
    expect(text).toContain('refs/codearmy/work/quitting');
    expect(text).not.toContain('refs/codearmy/work/asking');
  }
});
