import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, WorkflowNotFoundError } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, Worker } from '@temporalio/worker';
import getPort from 'get-port';
import { beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { createHome } from '../../../src/platform/home/create.ts';
import { getServiceFiles } from '../../../src/platform/home/service-files.ts';
import { getDatabaseName } from '../../../src/platform/temporal/database.ts';
import { getWebUiUrl } from '../../../src/platform/temporal/external-server.ts';
import { getRunUrl, getWorkflowId } from '../../../src/platform/temporal/names.ts';
import { openTemporal } from '../../../src/platform/temporal/open.ts';
import { spawnServer } from '../../../src/platform/temporal/server-process.ts';
import { connectWhenReady } from '../../../src/platform/temporal/server-start.ts';
import {
  createHomeWithSpecialCharacters,
  createTempDirectory,
  useTemporalBinary,
  waitUntil,
} from '../../service/support.ts';
import { getTemporalBinary } from '../../support/temporal.ts';

let workflowBundle: { code: string };
beforeAll(async () => {
  const workflowsPath = join(import.meta.dirname, '../../service/fixtures/workflows.ts');
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
});
beforeEach(useTemporalBinary);

async function openForTest(home = createHomeWithSpecialCharacters(), onRestart = () => {}) {
  const temporal = await openTemporal(home, { onRestart });
  onTestFinished(temporal.close);
  return temporal;
}

async function withWorker({ connection, namespace, taskQueue, dataConverter }, work) {
  const activities = { shout: async (text) => `${text}!` };
  const worker = await Worker.create({ connection, namespace, taskQueue, dataConverter, workflowBundle, activities });
  return worker.runUntil(work);
}

const executeEcho = ({ client, taskQueue }, workflowId) =>
  client.workflow.execute('echo', { taskQueue, workflowId, args: [workflowId] });

test('signed payloads work everywhere and stay readable, while unsigned and replayed ones decode to a marker', async () => {
  const temporal = await openForTest();
  const { client, connection, namespace, taskQueue, ui } = temporal;
  await withWorker(temporal, async () => {
    await executeEcho(temporal, 'other');
    const [started] = (await client.workflow.getHandle('other').fetchHistory()).events;
    const handle = await client.workflow.start('tour', {
      taskQueue,
      workflowId: 'tour',
      args: ['hi'],
      staticSummary: 'A tour',
      staticDetails: 'In full',
      searchAttributes: { CodearmyKind: ['campaign'] },
    });
    const first = await client.workflow.getHandle('tour', handle.firstExecutionRunId).describe();
    expect([await first.staticSummary(), await first.staticDetails()]).toEqual(['A tour', 'In full']);

    const api = `${ui}/api/v1/namespaces/${namespace}/workflows`;
    const decodePayload = (payload) => Buffer.from(payload.data, 'base64').toString();
    await waitUntil(async () => {
      const query = 'CodearmyKind = "campaign" AND CodearmyState = "running"';
      expect((await client.workflow.count(query)).count).toBe(1);
    });
    const { events } = (await (await fetch(`${api}/tour/history`)).json()).history;
    expect(decodePayload(events[0].workflowExecutionStartedEventAttributes.input.payloads[0])).toBe('"hi"');
    expect(decodePayload(events.find((event) => event.activityTaskScheduledEventAttributes).userMetadata.summary)).toBe(
      '"T001 review"',
    );
    const unsignedHandle = new Client({ connection, namespace }).workflow.getHandle('tour');
    expect(await unsignedHandle.query('__temporal_workflow_metadata')).toMatchObject({
      currentDetails: 'phase 1 of 2',
    });

    await unsignedHandle.signal('note', 'end');
    await connection.workflowService.signalWorkflowExecution({
      namespace,
      workflowExecution: { workflowId: 'tour' },
      signalName: 'note',
      input: started.workflowExecutionStartedEventAttributes.input,
    });
    await handle.signal('note', 'end');
    const marker = { unsigned: true };
    expect(await handle.result()).toEqual({ results: ['hi!', 'hi!'], signals: [marker, marker, 'end'] });
  });
  await expect(client.workflow.getHandle('none').describe()).rejects.toThrow(WorkflowNotFoundError);
});

test('a killed server is restarted for the same worker, with or without its database', async () => {
  const home = createHomeWithSpecialCharacters();
  const onRestart = vi.fn();
  const temporal = await openForTest(home, onRestart);
  const countWorkflows = async () => (await temporal.client.workflow.count('CodearmyKind IS NULL')).count;
  await withWorker(temporal, async () => {
    await executeEcho(temporal, 'a');
    process.kill(temporal.serverPid(), 'SIGKILL');
    await waitUntil(() => expect(onRestart).toHaveBeenCalledTimes(1));
    expect(await executeEcho(temporal, 'b')).toBe('b!');
    await waitUntil(async () => expect(await countWorkflows()).toBe(2));

    rmSync(join(home.service, getDatabaseName(home)));
    process.kill(temporal.serverPid(), 'SIGKILL');
    await waitUntil(() => expect(onRestart).toHaveBeenCalledTimes(2));
    expect(await countWorkflows()).toBe(0);
    expect(await executeEcho(temporal, 'c')).toBe('c!');
  });
  const { config } = await temporal.connection.workflowService.describeNamespace({ namespace: 'default' });
  expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(90 * 86_400);
});

test('a corrupt database is quarantined, and a port that is taken during the start is replaced', async () => {
  const home = createHomeWithSpecialCharacters();
  createHome(home);
  const database = join(home.service, getDatabaseName(home));
  writeFileSync(database, 'junk'.repeat(2000));
  const otherServer = await openForTest();

  // The first start attempt uses the port of `otherServer`.
  const dir = createTempDirectory();
  const port = otherServer.address.split(':')[1];
  const shim = `[ -e "$0.used" ] || { : >"$0.used"; set -- "$@" --port ${port}; }\nexec "${await getTemporalBinary()}" "$@"`;
  writeFileSync(join(dir, 'temporal'), `#!/bin/sh\n${shim}`, { mode: 0o755 });
  vi.stubEnv('PATH', `${dir}:${process.env.PATH}`);

  const temporal = await openForTest(home);
  expect((await temporal.client.workflow.count()).count).toBe(0);
  expect(readFileSync(`${database}.unusable`, 'utf8')).toMatch(/^junk/);
});

test("another home's server on the same port is not mistaken for this home's", async () => {
  const otherHome = createHomeWithSpecialCharacters();
  await openForTest(otherHome);
  const ports = JSON.parse(readFileSync(getServiceFiles(otherHome).ports, 'utf8'));
  const home = createHomeWithSpecialCharacters();
  createHome(home);
  const slowBinary = join(createTempDirectory(), 'temporal');
  writeFileSync(slowBinary, '#!/bin/sh\nsleep 1; echo lost >&2', { mode: 0o755 });
  await expect(connectWhenReady(home, spawnServer(home, slowBinary, ports), ports)).rejects.toThrow(
    /did not start: lost/,
  );
});

test('two homes share an external server without name collisions', async () => {
  const { address, connection } = await openForTest();
  await connection.workflowService.registerNamespace({
    namespace: 'team',
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  vi.stubEnv('TEMPORAL_ADDRESS', address);
  vi.stubEnv('TEMPORAL_NAMESPACE', 'team');
  const homes = [createHomeWithSpecialCharacters(), createHomeWithSpecialCharacters()];
  const [one, two] = [await openForTest(homes[0]), await openForTest(homes[1])];
  expect([one.namespace, one.searchable, one.serverPid()]).toEqual(['team', true, null]);
  expect(one.taskQueue).not.toBe(two.taskQueue);
  const id = getWorkflowId(homes[0], 'cache');
  expect(id).not.toBe(getWorkflowId(homes[1], 'cache'));
  expect(getRunUrl(one, homes[0], 'cache')).toBe(`${one.ui}/namespaces/team/workflows/${id}`);
  expect(await withWorker(one, () => executeEcho(one, id))).toBe(`${id}!`);
});

test('a server that cannot be reached is named in the error', async () => {
  vi.stubEnv('TEMPORAL_ADDRESS', `127.0.0.1:${await getPort()}`);
  await expect(openForTest()).rejects.toThrow(`Cannot use the Temporal server at ${process.env.TEMPORAL_ADDRESS}`);
});

test("the Web UI's address is derived only where it can be known", () => {
  expect(['localhost:7233', '[::1]:7000', 'a.b.tmprl.cloud:7233', 'temporal.example:7233'].map(getWebUiUrl)).toEqual([
    'http://localhost:8233',
    'http://[::1]:8000',
    'https://cloud.temporal.io',
    null,
  ]);
  vi.stubEnv('CODEARMY_TEMPORAL_UI', 'https://ui.example/');
  expect(getWebUiUrl('localhost:7233')).toBe('https://ui.example');
});
