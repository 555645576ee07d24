import { mkdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cleanRuns } from '../../src/app/commands/clean-runs.ts';
import { landRun } from '../../src/app/commands/land-run.ts';
import { sendControl } from '../../src/app/commands/send-control.ts';
import { bringServiceDown } from '../../src/app/commands/service.ts';
import { enqueueControl } from '../../src/app/enqueue-control.ts';
import { getRunStatus } from '../../src/app/queries/get-run-status.ts';
import { listRuns } from '../../src/app/queries/list-runs.ts';
import { streamLogs } from '../../src/app/queries/stream-logs.ts';
import { readInboxMessages } from '../../src/store/pending-controls.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { createScriptedRun } from '../runtime/reports/scripted-run.ts';

const createContext = ({ home }) => ({ home, env: {}, cwd: home.root, user: 'tester', via: 'cli' });

/** A run that waits for its plan to be approved. */
async function createOpenRun() {
  const run = await createScriptedRun({ approvePlan: true }).play();
  mkdirSync(run.paths.runtime, { recursive: true });
  return run;
}

describe('queries', () => {
  test("read the caller's home", async () => {
    const context = createContext(await createScriptedRun().play());
    expect(await listRuns(context)).toMatchObject([{ id: 'cache', state: 'completed' }]);
    expect(await getRunStatus(context, { id: 'ca' })).toMatchObject({ id: 'cache', tasks: [{ state: 'done' }] });
  });

  test("streamLogs yields a step's output between its start and its end", async () => {
    const run = await createScriptedRun().play();
    run.print('T001.2.check', '0', { stdout: 'ok\n', command: 'npm test' });
    const entries = [];
    for await (const { event, lines } of streamLogs(createContext(run), { id: 'cache', task: 'T001' })) {
      if (lines) entries.push(...lines);
      else if ((event.step?.key ?? event.key) === 'T001.2.check') entries.push(event.type);
    }
    expect(entries).toEqual(['step_started', 'npm test', 'ok', 'step_finished']);
  });
});

test('bringServiceDown reports whether a run is unfinished', async () => {
  const completedRun = await createScriptedRun().play();
  expect(await bringServiceDown(createContext(completedRun))).toMatchObject({ hasUnfinishedRuns: false });
  expect(await bringServiceDown(createContext(await createOpenRun()))).toMatchObject({ hasUnfinishedRuns: true });
});

describe('error codes', () => {
  test.each([
    ['an id that is not a string', getRunStatus, { id: 7 }, 'invalid_input'],
    ['an unknown run', getRunStatus, { id: 'other' }, 'run_not_found'],
    ['a control that has its own command', sendControl, { id: 'cache', command: 'resume' }, 'invalid_input'],
    ['a control for an unknown task', sendControl, { id: 'cache', command: 'retry', task: 'T9' }, 'invalid_state'],
    ['cleaning a run that has not ended', cleanRuns, { id: 'cache' }, 'invalid_state'],
    ['landing a run that has not completed', landRun, { id: 'cache' }, 'precondition_failed'],
  ])('%s', async (_, useCase, input, code) => {
    await expect(useCase(createContext(await createOpenRun()), input)).rejects.toMatchObject({ code });
  });
});

describe('enqueueControl', () => {
  const origin = { id: 'control-1', by: 'tester', via: 'feishu' };

  test('writes the control to the inbox without its secrets', async () => {
    const { paths, record } = await createOpenRun();
    await saveShellEnv(paths, { API_KEY: 'sk-dummy-12345' }, {});
    await enqueueControl(record, { ...origin, command: 'steer', message: 'Use sk-dummy-12345' });
    expect(readInboxMessages(paths)).toEqual([
      { run: 'cache', control: { ...origin, command: 'steer', message: 'Use ********' } },
    ]);
  });

  test('neither prepares nor writes a control that the run refuses', async () => {
    const { paths, record } = await createScriptedRun().play();
    const promise = enqueueControl(record, { ...origin, command: 'pause' }, () => expect.fail('prepare was called'));
    await expect(promise).rejects.toMatchObject({ code: 'invalid_state' });
    expect(readInboxMessages(paths)).toEqual([]);
  });
});
