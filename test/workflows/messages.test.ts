import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { Worker } from '@temporalio/worker';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createRecordActivities } from '../../src/activities/record.ts';
import { RunRecordWriter } from '../../src/activities/run-writer.ts';
import { openTemporal } from '../../src/platform/temporal/open.ts';
import { controlSignals, getStatusQuery } from '../../src/workflows/messages.ts';
import { createScriptedRun } from '../runtime/reports/scripted-run.ts';
import { useTemporalBinary } from '../service/support.ts';

beforeEach(useTemporalBinary);

const createControl = (command, id) => ({ id, command, by: 'tester', via: 'cli', message: id });

/** Starts a campaign's workflow with no worker, so that signals precede its first workflow task. */
async function startWorkflow() {
  const { home, paths } = createScriptedRun({});
  const temporal = await openTemporal(home, { onRestart() {} });
  onTestFinished(temporal.close);
  const writer = new RunRecordWriter(paths);
  onTestFinished(() => writer.close());
  const { client, connection, namespace, taskQueue, dataConverter } = temporal;
  const input = { run: paths.id, searchable: false, isShared: false, historyLimit: 3000, controls: [] };
  const handle = await client.workflow.start('campaign', { taskQueue, workflowId: paths.id, args: [input] });

  /** Runs a worker until the run is idle, and returns the result of `getStatus`. */
  async function runUntilIdle() {
    const workflowBundle = { codePath: join(import.meta.dirname, '../../dist/workflows.js') };
    const activities = createRecordActivities(() => writer);
    const worker = await Worker.create({ connection, namespace, taskQueue, dataConverter, workflowBundle, activities });
    return worker.runUntil(async () => {
      await vi.waitUntil(() => writer.state.isAwaitingInput && writer.isWritten, { timeout: 60_000 });
      return handle.query(getStatusQuery);
    });
  }

  const unsignedHandle = new Client({ connection, namespace }).workflow.getHandle(paths.id);
  return { handle, unsignedHandle, writer, runUntilIdle };
}

describe('control signals', () => {
  test('apply in the order in which they were sent, whatever their names', async () => {
    const { handle, writer, runUntilIdle } = await startWorkflow();
    const commands = ['steer', 'pause', 'resume', 'steer', 'pause'];
    const controls = commands.map((command, index) => createControl(command, `control-${index}`));
    for (const control of controls) await handle.signal(controlSignals[control.command], control);

    expect(await runUntilIdle()).toMatchObject({ status: 'paused', runningSteps: [] });
    expect(writer.state.controls).toEqual(controls.map(({ id }) => id));
  });

  test('are ignored if unsigned, or sent under the name of another command', async () => {
    const { handle, unsignedHandle, writer, runUntilIdle } = await startWorkflow();
    await unsignedHandle.signal(controlSignals.abort, createControl('abort', 'unsigned'));
    await handle.signal(controlSignals.steer, createControl('abort', 'misnamed'));
    await handle.signal(controlSignals.pause, createControl('pause', 'valid'));

    await runUntilIdle();
    expect(writer.state.controls).toEqual(['valid']);
  });
});
