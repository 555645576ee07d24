import { appendFileSync } from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { runListCommand } from '../../src/cli/commands/list.ts';
import { runLogsCommand } from '../../src/cli/commands/logs.ts';
import { runStatusCommand } from '../../src/cli/commands/status.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { createFailedReport, createPlan, createPlanTask, createScriptedRun } from '../runtime/reports/scripted-run.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** Returns a function that returns the stdout written since its previous call. */
function captureStdout({ home }) {
  vi.stubEnv('CODEARMY_HOME', home.root);
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const chunks = [];
  vi.spyOn(process.stdout, 'write').mockImplementation((text) => chunks.push(text) > 0);
  return () => chunks.splice(0).join('');
}

const failT002Checks = (step) =>
  step.task === 'T002' && step.kind === 'check' ? createFailedReport('2 tests fail') : undefined;

test('status --json gives the public fields, and a commit only for what landed', async () => {
  const title = 'Odd\u009b\u001b title';
  const run = await createScriptedRun({
    plan: createPlan([[createPlanTask('T001', { title }), createPlanTask('T002')]]),
    script: failT002Checks,
  }).play();
  const readOutput = captureStdout(run);
  await runStatusCommand('ca', { json: true });
  const text = readOutput();
  expect(text).not.toContain('\u009b');
  expect(JSON.parse(text)).toMatchObject({
    id: 'cache',
    kind: 'campaign',
    state: 'needs_human',
    branch: 'codearmy/cache',
    dir: run.paths.record,
    cost_usd: 1,
    unpriced_calls: 2,
    service: 'down',
    verified: false,
    questions: [],
    tasks: [
      {
        id: 'T001',
        phase: 'P01',
        title,
        state: 'done',
        attempts: 1,
        commit: run.record.state.repos.app.tip,
        reason: null,
      },
      { id: 'T002', state: 'blocked', attempts: 2, commit: null, reason: expect.stringContaining('2 tests fail') },
    ],
  });
});

test('status of a large run is short, and shows the blocked task first', async () => {
  const tasks = [...Array.from({ length: 60 }, (_, n) => createPlanTask(`A${n}`)), createPlanTask('T002')];
  const readOutput = captureStdout(
    await createScriptedRun({ plan: createPlan([tasks]), script: failT002Checks }).play(),
  );
  await runStatusCommand(undefined, {});
  const text = readOutput();
  expect(text).toMatch(/Service +down.*\n\n {2}T002 +blocked.*and 31 more tasks.*codearmy retry cache T002/s);
  expect(text.split('\n').length).toBeLessThan(50);
});

test('list shows a damaged run with the others, and never an outdated state', async () => {
  const run = await createScriptedRun({ approvePlan: true }).play();
  appendFileSync(createScriptedRun({ home: run.home, id: 'broken' }).paths.events, 'not an event\n{}\n');
  const readOutput = captureStdout(run);
  await runListCommand({});
  expect(readOutput()).toMatch(/cache +needs_human.*\nbroken +damaged.*event 2 is damaged/);
  await run.control('approve');
  await run.play();
  await runListCommand({ json: true });
  const firstOutput = readOutput();
  expect(JSON.parse(firstOutput)[0]).toMatchObject({ id: 'cache', state: 'completed', tasks_done: 1, cost_usd: 0.75 });
  await runListCommand({ json: true });
  expect(readOutput()).toBe(firstOutput);
});

test('list gives each run a paragraph where its columns do not fit', async () => {
  const readOutput = captureStdout(await createScriptedRun().play());
  const before = process.stdout.columns;
  onTestFinished(() => Object.assign(process.stdout, { columns: before }));
  process.stdout.columns = 30;
  await runListCommand({});
  expect(readOutput()).toMatch(/^cache · Add a cache\n {2}completed · app · 1\/1 · \$0\.75 \+ unknown · .* ago\n$/);
});

test("logs puts each step's output under its step, formatted and without secrets", async () => {
  const run = await createScriptedRun({ plan: createPlan([[createPlanTask('T001'), createPlanTask('T002')]]) }).play();
  await saveShellEnv(run.paths, { API_KEY: 'sk-dummy-12345' }, {});
  const assistantEvent = { type: 'assistant', message: { content: [{ name: 'Read', input: { file_path: 'a.ts' } }] } };
  run.print('run.2.plan', 'agent', { stdout: `${JSON.stringify(assistantEvent)}\n` });
  run.print('T001.2.check', '0', { command: 'npm test', stdout: '\u001b[32mok\u001b[0m sk-dummy-12345\r\nend' });
  const readOutput = captureStdout(run);
  await runLogsCommand('cache', undefined, {});
  const timeline = readOutput();
  expect(timeline).toMatch(/plan \(claude\) started\n {4}│ Read a.ts\n.*plan \(claude\): done/);
  expect(timeline).not.toContain('npm test');
  await runLogsCommand('cache', 'T001', {});
  const taskLog = readOutput();
  expect(taskLog).toMatch(/T001 check started\n {4}\$ npm test\n {4}│ ok \*{8}\n {4}│ end\n.*T001 landed/s);
  expect(taskLog).not.toContain('T002 execute');
  await expect(runLogsCommand('cache', 'constructor', {})).rejects.toThrow('has no task constructor');
});

test('logs prints a line of many megabytes untruncated', async () => {
  const run = await createScriptedRun().play();
  const stdout = '中'.repeat(3_000_000);
  run.print('T001.2.check', '0', { command: 'npm test', stdout });
  const readOutput = captureStdout(run);
  await runLogsCommand('cache', 'T001', { json: true });
  const objects = readOutput()
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const chunks = objects.filter(({ stream }) => stream === 'stdout').map(({ text }) => text);
  expect(chunks.length).toBeGreaterThan(1);
  expect(chunks.join('') === stdout).toBe(true);
});

test('logs --follow ends when the task finishes, though the run has not', async () => {
  const run = await createScriptedRun({
    script: ({ kind }) => (['check', 'accept'].includes(kind) ? 'hang' : undefined),
  }).play();
  const readOutput = captureStdout(run);
  const followCommand = runLogsCommand('cache', 'T001', { follow: true });
  run.print('T001.2.check', '0', { command: 'npm test', stdout: 'first\nsec' });
  await expect.poll(readOutput, { timeout: 30_000 }).toContain('│ first\n');
  run.print('T001.2.check', '0', { stdout: 'ond\n' });
  await run.finish(run.record.state.inFlight['T001.2.check'].step);
  await run.play();
  await followCommand;
  expect(readOutput()).toMatch(/│ second\n.*T001 landed/s);
});
