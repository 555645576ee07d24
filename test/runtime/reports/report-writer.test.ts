import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import matter from 'gray-matter';
import { expect, onTestFinished, test, vi } from 'vitest';
import { getKind } from '../../../src/kinds/index.ts';
import { renderProgressPage } from '../../../src/runtime/reports/pages/progress.ts';
import { ReportWriter } from '../../../src/runtime/reports/report-writer.ts';
import {
  createBlockedReport,
  createFailedReport,
  createPlan,
  createPlanTask,
  createReworkReport,
  createScriptedRun,
} from './scripted-run.ts';

const TASK_DIRECTORY = 'phases/P01/tasks/T001';

/** Flushes after every event, so that an incomplete `cacheKey` leaves a stale page. */
function createRunWithWriter(options) {
  const run = createScriptedRun(options);
  const writer = new ReportWriter(run.record, getKind(run.record.spec));
  onTestFinished(() => writer.dispose());
  run.listener = (event) => {
    writer.scheduleFlush();
    return ['phase_finished', 'parked', 'ended'].includes(event.type) ? writer.writeCheckpoint(event) : writer.flush();
  };
  const listPages = () => readdirSync(run.paths.record, { recursive: true }).filter((file) => file.endsWith('.md'));
  const hasFile = (file) => existsSync(join(run.paths.record, file));
  return Object.assign(run, { writer, listPages, hasFile, readFrontMatter: (file) => matter(run.read(file)).data });
}

const TWO_PHASE_PLAN = createPlan([
  [createPlanTask('T001'), createPlanTask('T002', { depends_on: ['T001'] })],
  [createPlanTask('T003')],
]);
const requestReworkOnce = ({ key }) => (key === 'T001.3.review' ? createReworkReport('Handle a miss') : undefined);
const blockFirstTask = (step) => (step.task === 'T001' ? createBlockedReport('No key', 'An API key') : undefined);

test('a completed campaign has every page, and every link target exists', async () => {
  const run = await createRunWithWriter({ plan: TWO_PHASE_PLAN, script: requestReworkOnce }).play();
  expect(run.listPages()).toEqual(
    expect.arrayContaining([
      'README.md',
      'campaign.md',
      'glossary.md',
      'plan.md',
      'plans/reviews/PR001.md',
      'repos/app.md',
      'phases/P02/phase.md',
      `${TASK_DIRECTORY}/task.md`,
      'reports/live-report.md',
      'reports/reviews/M001.md',
      'reports/reviews/A001.md',
    ]),
  );
  expect(run.listPages().filter((file) => file.startsWith('checkpoints/checkpoint-'))).toHaveLength(3);
  expect(run.readFrontMatter('campaign.md').status).toBe('completed');
  expect(run.readFrontMatter(`${TASK_DIRECTORY}/progress.md`)).toMatchObject({
    task_id: 'T001',
    status: 'done',
    executor_model: 'claude-1',
  });
  expect([1, 2].map((n) => run.readFrontMatter(`${TASK_DIRECTORY}/reviews/R00${n}.md`).verdict)).toEqual([
    'rework',
    'approve',
  ]);
  expect(run.read('plan.md')).toContain('p0t0 --> p0t1');

  const finalReport = run.read('reports/final-report.md');
  for (const text of [
    '`src/T002.ts` · added · T002',
    '| Review | 4 | 3 | 1 | 0 |',
    '| executor | 4 | 4000 | $1.00 |',
    '| reviewer | 4 | 4000 | unknown |',
    'The cache may go stale',
    'codearmy land cache',
  ])
    expect(finalReport).toContain(text);
  for (const file of run.listPages()) {
    for (const [, target] of run.read(file).matchAll(/\]\((.*?)\)/g))
      expect(run.hasFile(join(dirname(file), target)), `${file}: ${target}`).toBe(true);
  }
});

test('incrementally updated pages equal those of a new ReportWriter', async () => {
  const scriptStep = (step) =>
    step.task === 'T001' && step.agent?.attempt < 3 ? createBlockedReport('No key') : undefined;
  const run = createRunWithWriter({ plan: TWO_PHASE_PLAN, script: scriptStep });
  const listPageStates = () =>
    run.listPages().map((file) => [file, statSync(join(run.paths.record, file)).ino, run.read(file)]);
  const writeReports = run.listener;
  run.listener = async (event) => {
    await writeReports(event);
    const before = listPageStates();
    await new ReportWriter(run.record, getKind(run.record.spec)).flush();
    expect(listPageStates()).toEqual(before);
  };
  await run.play();
  await run.control('answer', { task: 'T001', message: 'Use the test key' });
  await run.control('cancel', { task: 'T003' });
  await run.play();
  expect(run.read('campaign.md')).toMatch(/\| 2030-\S+ \| tester \(cli\) \| answer T001 \| Use the test key \|/);
  await run.control('update');
  expect(run.hasFile('reports/final-report.md')).toBe(false);
});

test('a blocked task says what it needs, and the checkpoint how to give it', async () => {
  const run = await createRunWithWriter({ plan: TWO_PHASE_PLAN, script: blockFirstTask }).play();
  expect(run.readFrontMatter(`${TASK_DIRECTORY}/progress.md`).status).toBe('blocked');
  expect(run.read(`${TASK_DIRECTORY}/progress.md`)).toContain('- **Reason:** No key\n- **Needs:** An API key');
  expect(run.read('reports/live-report.md')).toMatch(/Phase 1 \| blocked \| 2 \| 0 \| 1 \|/);
  const checkpoint = run.read(run.listPages().find((file) => file.startsWith('checkpoints')));
  expect(checkpoint).toContain('codearmy answer cache "…" --task T001');
  expect(checkpoint).toContain('It depends on T001, which is blocked');
});

test('the final report lists every risk, and says how to fetch unlanded work', async () => {
  const scriptStep = ({ key, kind }) => {
    if (key === 'run.1.plan') return { outcome: { result: 'model_rejected' } };
    return kind === 'review' ? createFailedReport('It crashed') : undefined;
  };
  const options = { verify: [], off: ['acceptor'], config: { sandbox: false }, spec: { notes: ['codex stands in'] } };
  const run = await createRunWithWriter({ script: scriptStep, ...options }).play();
  await run.control('abort');
  await run.play();
  const finalReport = run.read('reports/final-report.md');
  for (const text of [
    '**unverified**',
    '`acceptor` role was turned off',
    'without the sandbox',
    'default model `claude-1`',
    'codex stands in',
    'was not delivered',
    `git fetch ${run.paths.clone('app')} refs/codearmy/work/T001:`,
  ])
    expect(finalReport).toContain(text);
  expect(finalReport).not.toContain('src/T001.ts');
});

test('Chinese reports use the agreed headings, and front matter stays English', async () => {
  const run = await createRunWithWriter({ config: { language: 'zh' } }).play();
  const headings = run.read(`${TASK_DIRECTORY}/progress.md`).match(/(?<=^## ).*/gm);
  expect(headings.slice(0, 5)).toEqual(['执行摘要', '变更清单', '验收自检', '阻塞信息', '错误信息']);
  expect(run.readFrontMatter(`${TASK_DIRECTORY}/task.md`).status).toBe('done');
});

test('plan.md shows a proposal in full while it waits for approval', async () => {
  const plan = createPlan([[createPlanTask('T001', { verify: ['make lint'] })]]);
  const run = await createRunWithWriter({ plan, approvePlan: true }).play();
  expect(run.readFrontMatter('plan.md').status).toBe('proposed');
  expect(run.read('plan.md')).toMatch(/The goal of T001.*T001 works.*make lint/s);
});

test('the graph of a large plan shows only phases', async () => {
  const plan = createPlan([Array.from({ length: 600 }, (_, n) => createPlanTask(`T${n}`))]);
  const run = await createRunWithWriter({ plan, approvePlan: true }).play();
  expect(run.read('plan.md')).toContain('flowchart LR\n  p0["P01 Phase 1 (600 tasks)"]\n```');
});

test('markup in a title is escaped in every page', async () => {
  const title = '---\n"]; <img> | `x\u001b[31m';
  const run = await createRunWithWriter({
    plan: createPlan([[createPlanTask('T001', { title })]]),
    spec: { title, objective: title },
  }).play();
  expect(run.readFrontMatter(`${TASK_DIRECTORY}/task.md`).title).toBe(title);
  expect(run.read('plan.md')).toContain('p0t0["T001 --- #34;#93;#59; #60;img#62; #124; #96;x␛#91;31m"]');
  for (const file of run.listPages()) {
    expect(run.read(file)).not.toContain('\u001b');
    expect(matter(run.read(file)).content).not.toMatch(/(?<!\\)<img>|^---/m);
  }
});

test('a replan removes the pages of dropped work, and keeps results', async () => {
  const run = await createRunWithWriter({ plan: TWO_PHASE_PLAN, script: blockFirstTask }).play();
  mkdirSync(join(run.paths.record, TASK_DIRECTORY, 'results'));
  writeFileSync(join(run.paths.record, TASK_DIRECTORY, 'results/notes.txt'), 'kept');
  run.storePlan('given-1', createPlan([[createPlanTask('T001')]], 3));
  await run.control('replan', { plan: 'given-1' });
  await run.play();
  expect(readdirSync(join(run.paths.record, 'phases'))).toEqual(['P01', 'P03']);
  expect(readdirSync(join(run.paths.record, 'phases/P01'), { recursive: true }).at(-1)).toMatch(/results.notes.txt/);
  expect(run.listPages().filter((file) => file.startsWith('phases/P01'))).toEqual([]);
});

test('a symbolic link in results/ is named and not followed', async () => {
  const run = await createScriptedRun().play();
  const results = join(run.paths.record, TASK_DIRECTORY, 'results');
  mkdirSync(results, { recursive: true });
  symlinkSync(join(run.paths.record, 'steps'), join(results, 'elsewhere'));
  const text = renderProgressPage(run.record, run.record.state.tasks.T001);
  expect(text).toContain('`results/elsewhere` · symbolic link');
  expect(text).not.toContain('.json');
});

test('a page that cannot be written blocks no other, and is retried', async () => {
  const errorSpy = vi.spyOn(console, 'error').mockImplementation(() => {});
  const run = createRunWithWriter();
  writeFileSync(join(run.paths.record, 'checkpoints'), 'in the way');
  await run.play();
  expect(errorSpy).toHaveBeenCalledOnce();
  expect(run.hasFile('reports/final-report.md')).toBe(true);
  rmSync(join(run.paths.record, 'checkpoints'));
  await run.writer.flush();
  expect(readdirSync(join(run.paths.record, 'checkpoints'))).toHaveLength(2);
});

test('scheduleFlush writes the pages without an explicit flush', async () => {
  const run = createRunWithWriter({ script: () => 'hang' });
  run.listener = () => run.writer.scheduleFlush();
  await run.play();
  expect(run.hasFile('campaign.md')).toBe(false);
  await expect.poll(() => run.hasFile('reports/live-report.md'), { timeout: 30_000 }).toBe(true);
});
