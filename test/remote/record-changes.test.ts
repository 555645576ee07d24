import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collectRecordChanges, INITIAL_SENT_STATE } from '../../src/remote/record-changes.ts';
import { createPlan, createPlanTask, createScriptedRun } from '../runtime/reports/scripted-run.ts';

test('a push scans the tasks with recent steps, and all tasks after a control or a minute', async () => {
  const plan = createPlan([
    [createPlanTask('A'), createPlanTask('B'), createPlanTask('C'), createPlanTask('D', { depends_on: ['A', 'C'] })],
  ]);
  const scriptStep = ({ task, kind }) => (['C', 'D'].includes(task) && kind === 'execute' ? 'hang' : undefined);
  const run = await createScriptedRun({ plan, script: scriptStep }).play();
  const getTaskDirectory = (id: string) => run.paths.task({ id, phase: 'P01' });
  const writeTaskFile = (id: string, name: string) => {
    mkdirSync(getTaskDirectory(id), { recursive: true });
    writeFileSync(join(getTaskDirectory(id), name), name);
  };
  let sent = INITIAL_SENT_STATE;
  async function collectChanges() {
    const result = await collectRecordChanges(run.record, sent);
    sent = result.sent;
    const files = [...result.contents].filter(([name]) => name.startsWith('record/'));
    return files.map(([name, file]) => `${file ? '+' : '-'}${name.replace(/^record\/(phases.*tasks\/)?/, '')}`).sort();
  }
  for (const id of 'ABC') writeTaskFile(id, 'old');
  expect(await collectChanges()).toEqual(
    expect.arrayContaining(['+A/old', '+B/old', '+C/old', '+steps/A.1.execute.json']),
  );

  // C was running at the last full scan. No later step touches A or B.
  for (const id of 'ABC') writeTaskFile(id, 'new');
  for (const id of 'BC') rmSync(join(getTaskDirectory(id), 'old'));
  writeFileSync(join(run.paths.record, 'plan.md'), '');
  await run.finish(run.record.state.inFlight['C.1.execute'].step);
  expect(await collectChanges()).toEqual(['+C/new', '+plan.md', '+steps/C.1.execute.json', '-C/old']);

  await run.play();
  run.record.history.steps.get('D.1.execute').step.host = 'beta';
  expect((await collectChanges()).filter((name) => !name.startsWith('+steps/'))).toEqual(['+A/new']);

  await run.control('pause');
  expect(await collectChanges()).toEqual(['+B/new', '-B/old']);

  writeTaskFile('B', 'late');
  expect(await collectChanges()).toEqual([]);
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 60_000);
  onTestFinished(() => clock.mockRestore());
  expect(await collectChanges()).toEqual(['+B/late']);
});
