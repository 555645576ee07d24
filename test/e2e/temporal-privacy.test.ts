import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { afterAll, describe, expect, test } from 'vitest';
import { getWorkflowId } from '../../src/platform/temporal/names.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED, waitForServiceInfo } from './support/faults.ts';
import { runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

/** The raw bytes of all that a client without the key gets for the run: history, description and queries. */
async function fetchRawBytes(run) {
  const { address, namespace } = await waitForServiceInfo(environment);
  const connection = await Connection.connect({ address });
  const { workflowService } = connection;
  const execution = { workflowId: getWorkflowId(environment.home, run.id) };
  const query = (queryType) => workflowService.queryWorkflow({ namespace, execution, query: { queryType } });
  const responses = await Promise.all([
    workflowService.getWorkflowExecutionHistory({ namespace, execution }),
    workflowService.describeWorkflowExecution({ namespace, execution }),
    query('__temporal_workflow_metadata'),
    query('__stack_trace'),
    query('getStatus'),
    query('getTasks'),
  ]).finally(() => connection.close());
  return Buffer.concat(responses.map((response) => response.constructor.encode(response).finish())).toString();
}

describe('another user of the Temporal server', () => {
  test('reads ids, states and titles, and no question, control or note', async () => {
    const question = { reply: { status: 'blocked', blocked: { reason: 'private-question' } } };
    const run = environment.createCampaign({
      plan: { phases: [{ title: 'Public phase', tasks: [createTask('Asker')] }] },
      config: { roles: REVIEW_ROLES_DISABLED },
      agent: ({ prompt }) => (prompt.includes('private-answer') ? undefined : question),
    });
    await runAndExpectExit(3, run, ['--title', 'Public title']);
    await expectExit(run.runCommand('steer', 'private-steering'));
    await expectExit(run.runCommand('pause', '-m', 'private-note'));
    const { stdout: status } = await run.runCommand('status');
    expect(status).toMatch(/private-note[\s\S]*private-question/);

    const bytes = await fetchRawBytes(run);
    expect(bytes.match(/private-\w+/g)).toBeNull();
    for (const text of ['Public title', 'Public phase', 'Asker execute', 'needs_human', 'steer', 'Asker is blocked'])
      expect(bytes).toContain(text);
    expect(bytes).toContain('{"id":"Asker","phase":"P01","status":"blocked","reason":"question"}');
  });

  test('reads no failure message', async () => {
    const run = environment.createCampaign({ tasks: [createTask('A')], config: { roles: REVIEW_ROLES_DISABLED } });
    await runAndExpectExit(3, run, ['--approve-plan']);
    rmSync(join(run.paths.runtime, 'steps'), { recursive: true, force: true });
    writeFileSync(join(run.paths.runtime, 'steps'), '');
    expect((await sendControlAndExpectExit(3, run, 'approve')).reason).toContain('ENOTDIR');
    expect(await fetchRawBytes(run)).not.toContain('ENOTDIR');
  });
});
