import { expect, onTestFinished, test } from 'vitest';
import { RunRecordWriter, SupersededError } from '../../src/activities/run-writer.ts';
import { MODELS } from '../../src/kinds/models.ts';
import { RunRecord } from '../../src/store/run-record.ts';
import { createScriptedRun } from '../runtime/reports/scripted-run.ts';

const createSteerEvent = (seq, id) => ({
  seq,
  at: 1,
  type: 'control',
  control: { id, command: 'steer', by: 'me', via: 'cli' },
});

test('an append counts a repeat once, and refuses a different past, a gap and an older epoch', async () => {
  const { paths } = createScriptedRun({});
  const writer = new RunRecordWriter(paths);
  onTestFinished(() => writer.close());
  await writer.beginEpoch('old');
  await writer.beginEpoch('new');
  await writer.appendEvents('new', [createSteerEvent(2, 'a')]);
  await writer.appendEvents('new', [createSteerEvent(2, 'a')]);

  await expect(writer.appendEvents('new', [createSteerEvent(2, 'b'), createSteerEvent(3, 'c')])).rejects.toThrow(
    SupersededError,
  );
  await expect(writer.appendEvents('new', [createSteerEvent(4, 'd')])).rejects.toThrow(SupersededError);
  await expect(writer.appendEvents('old', [createSteerEvent(3, 'e')])).rejects.toThrow(SupersededError);
  expect(new RunRecord(paths, MODELS).state.controls).toEqual(['a']);
});
