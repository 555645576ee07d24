import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RunRecordWriter } from '../../src/activities/run-writer.ts';
import { MODELS } from '../../src/kinds/models.ts';
import { RunRecord } from '../../src/store/run-record.ts';
import { readCachedState } from '../../src/store/state-cache.ts';
import { createPlan, createPlanTask, createScriptedRun } from '../runtime/reports/scripted-run.ts';

test("one task's steps are those of the whole history, with a merge whose end does not name it", async () => {
  let merges = 0;
  const { record } = await createScriptedRun({
    plan: createPlan([[createPlanTask('T1'), createPlanTask('T1.1'), createPlanTask('缓存')]]),
    script: ({ kind }) => (kind === 'merge' && ++merges === 1 ? { outcome: { result: 'stopped' } } : undefined),
  }).play();
  expect(record.readTaskSteps('T1').map(({ outcome }) => outcome?.result)).toContain('stopped');
  for (const id of ['T1', 'T1.1', '缓存']) expect(record.readTaskSteps(id)).toEqual(record.history.getTaskSteps(id));
});

test('a state that is not cached is cached by the writer on open, or by a reader if the run has ended', async () => {
  const [waiting, ended] = [await createScriptedRun({ approvePlan: true }).play(), await createScriptedRun().play()];
  for (const { paths } of [waiting, ended]) {
    mkdirSync(paths.runtime, { recursive: true });
    new RunRecord(paths, MODELS);
  }
  expect(readCachedState(ended.paths)?.state).toEqual(ended.record.state);
  expect(readCachedState(waiting.paths)).toBeUndefined();
  new RunRecordWriter(waiting.paths).close();
  expect(readCachedState(waiting.paths)?.state).toEqual(waiting.record.state);
});
