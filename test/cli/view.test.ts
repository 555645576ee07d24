import { PassThrough } from 'node:stream';
import stringWidth from 'string-width';
import { afterEach, expect, test, vi } from 'vitest';
import { createActivityReader } from '../../src/app/queries/activity.ts';
import { skipColor } from '../../src/cli/view/colors.ts';
import { renderFrame } from '../../src/cli/view/frame.ts';
import { alignColumns } from '../../src/cli/view/layout.ts';
import { formatPlanLines, formatRunHeader } from '../../src/cli/view/run-header.ts';
import { formatRunSummary } from '../../src/cli/view/run-summary.ts';
import { createView } from '../../src/cli/view/view.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { createPlan, createPlanTask, createReworkReport, createScriptedRun } from '../runtime/reports/scripted-run.ts';

afterEach(() => vi.unstubAllEnvs());

const hangOnExecute = ({ kind }) => (kind === 'execute' ? 'hang' : undefined);
const formatAssistantMessage = (text) =>
  `${JSON.stringify({ type: 'assistant', message: { content: [{ type: 'text', text }] } })}\n`;

function attachView(run, terminal = {}) {
  vi.stubEnv('TERM', 'xterm');
  const stream = Object.assign(new PassThrough({ encoding: 'utf8' }), terminal);
  const view = createView(run.record, stream);
  run.listener = view.event;
  return { view, written: () => stream.read() ?? '' };
}

const renderTestFrame = ({ record }, screen = {}) =>
  renderFrame(record, {
    width: 100,
    height: 30,
    now: Date.now(),
    colorize: skipColor,
    readActivity: createActivityReader(record),
    ...screen,
  });

test('off a terminal the view is plain, timestamped lines', async () => {
  const run = createScriptedRun({
    script: ({ key }) => (key === 'T001.3.review' ? createReworkReport('Fix\u001b[2J it') : undefined),
  });
  const { written } = attachView(run);
  await run.play();
  const lines = written().trimEnd().split('\n');
  expect(lines.filter((line) => !/^2030-01-02T03:\d\d:\d\dZ \S/.test(line))).toEqual([]);
  expect(lines.join('\n')).toMatch(/Plan adopted: 1 task.*T001 needs rework: Fix␛\[2J it.*T001 landed.*Run completed/s);
  expect(lines.filter((line) => /adopt\b|follow|publish|clean up|: rework/.test(line))).toEqual([]);
});

test('on a narrow terminal Chinese text fits, and closing erases the live area', async () => {
  const plan = createPlan([[createPlanTask('T001', { title: '为读取路径添加缓存'.repeat(9) })]]);
  const run = createScriptedRun({ plan, script: hangOnExecute, start: Date.now() });
  const { view, written } = attachView(run, { isTTY: true, columns: 50, rows: 24, hasColors: () => false });
  await run.play();
  await vi.dynamicImportSettled();
  view.tick();
  const screen = written();
  expect(screen).toMatch(/✓ Plan adopted.*T001 execute \(claude\).*为读取/s);
  expect(screen).not.toContain('\u001b');
  expect(Math.max(...screen.split('\n').map((line) => stringWidth(line)))).toBeLessThan(50);
  view.close();
  expect(written()).toContain('\u001b[2K');
  view.tick();
  expect(written()).toBe('');
});

test('the live area fits any height and always has the totals', async () => {
  const plan = createPlan([
    Array.from({ length: 20 }, (_, index) => createPlanTask(`T${index}`)),
    [createPlanTask('U1')],
    [createPlanTask('U2')],
  ]);
  const run = await createScriptedRun({ plan, script: hangOnExecute, config: { parallel: 16 } }).play();
  await run.control('pause');
  for (let height = 1; height < 50; height++) {
    const lines = renderTestFrame(run, { height });
    expect(lines.length).toBeLessThanOrEqual(height);
    expect(lines.at(-1)).toContain('Paused · 0/22 done · $0.25');
  }
});

test('a running step shows its last output without secrets, and its idle time after ten minutes', async () => {
  const run = await createScriptedRun({ script: hangOnExecute, start: Date.now() - 60_000 }).play();
  await saveShellEnv(run.paths, { API_KEY: 'sk-dummy-12345' }, {});
  run.print('T001.1.execute', 'agent', {
    stdout: `${formatAssistantMessage('Old').repeat(2000)}${formatAssistantMessage('Using sk-dummy-12345')}{"type":`,
  });
  expect(renderTestFrame(run)).toContain('      Using ********');
  expect(renderTestFrame(run, { now: Date.now() + 12.5 * 60_000 })).toContain('      quiet for 12m · Using ********');
});

test('the run header names the roles, their billing, the checks, the budget and the branch', () => {
  const { record } = createScriptedRun({ verify: [], off: ['architect'], config: { budget: { usd: 20 } } });
  expect(formatRunHeader(record.spec, ({ agent }) => (agent === 'codex' ? 'API key' : 'login'))).toEqual([
    'codearmy cache · Add a cache',
    '  Roles     planner, executor, debugger, acceptor  claude claude-1 (login)',
    '            plan_reviewer, reviewer                codex codex-1 (API key)',
    '            architect                              turned off',
    '  Checks    none, so the result will be unverified',
    '  Sandbox   on',
    '  Budget    $20.00 · 4 tasks at a time',
    '  Branch    codearmy/cache, from main at bbbbbbbbbb',
  ]);
});

test('a plan is shown with its dependencies and the commands that it would run', () => {
  const lines = formatPlanLines(
    createPlan([[createPlanTask('T1'), createPlanTask('T2', { depends_on: ['T1'], verify: ['make lint'] })]]),
  );
  expect(lines.join('\n')).toContain('    T2  Build T2 (after T1)\n        $ make lint');
});

test('the run summary shows each question in full and ends with the next command', async () => {
  const questions = ['Which store?\nRedis or memory', 'How large?'];
  const scriptStep = ({ kind }) => (kind === 'plan' ? { outcome: { result: 'questions' }, questions } : undefined);
  const lines = formatRunSummary((await createScriptedRun({ script: scriptStep }).play()).record);
  expect(lines.join('\n')).toMatch(/^Needs you.*1\. Which store\?\n +Redis or memory\n +2\. How large\?.*\$0\.25/s);
  expect(lines.at(-1)).toBe('  Next      codearmy answer cache "…"');
});

test('Chinese ids keep the columns aligned', () => {
  const rows = alignColumns([
    ['登录', 'done'],
    ['cache', 'done'],
  ]);
  expect(rows.map(([id]) => stringWidth(id))).toEqual([5, 5]);
});
