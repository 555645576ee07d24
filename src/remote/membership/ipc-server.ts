// A socket in the home, through which the CLI reaches other hosts without loading Temporal's client.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { findHost } from '../../engine/hosts/reducers.ts';
import { getRunInstanceId } from '../../engine/protocol.ts';
import { InputError } from '../../lib/errors.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { getServiceFiles } from '../../platform/home/service-files.ts';
import { withShortPath } from '../../platform/process/liveness-socket.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createErrorMessage, encodeMessage, IpcRequest, type Operation } from '../ipc-messages.ts';
import { getOutputSizes, MAX_FILE_BYTES, MAX_LIVE_BYTES, writeOutput } from '../output.ts';
import type { CallHost } from './host-calls.ts';
import type { HostRegistry } from './host-registry.ts';

export async function startIpcServer(
  home: HomePaths,
  registry: HostRegistry,
  callHost: CallHost,
  listActiveRuns: () => RunRecord[],
): Promise<void> {
  /** Waits for every host, so that a control never goes to the wrong one of two runs that match `idPrefix`. */
  async function findCoordinator(idPrefix = '') {
    const requests = (await registry.listPeers()).map(async ({ taskQueue }) => ({
      taskQueue,
      ...(await callHost(taskQueue, 'listRunIds', {})),
    }));
    const hosts = (await Promise.allSettled(requests)).flatMap((result) => ('value' in result ? result.value : []));
    const exactMatches = hosts.filter(({ runIds }) => runIds.includes(idPrefix));
    const matches =
      exactMatches.length > 0
        ? exactMatches
        : hosts.filter(({ runIds }) => runIds.some((id) => id.startsWith(idPrefix)));
    if (!matches[0]) throw new InputError('No other host keeps the run.', 'run_not_found');
    if (matches.length === 1) return matches[0];
    const names = matches.map(({ name }) => name).join(', ');
    throw new InputError(
      `Several hosts keep ${idPrefix ? `a run like ${idPrefix}` : 'runs'}: ${names}. Give a full id, or ask there.`,
    );
  }

  /** Forwards whole lines only, so that an error message can follow at any point. */
  async function relayOperation(taskQueue: string, operation: Operation, socket: Socket): Promise<void> {
    const sessionId = randomUUID();
    let output = await callHost(taskQueue, 'startOperation', { sessionId, operation });
    for (
      let partialLine = '';
      socket.writable;
      output = await callHost(taskQueue, 'readOperationOutput', { sessionId })
    ) {
      const end = output.text.lastIndexOf('\n') + 1;
      if (end > 0) socket.write(partialLine + output.text.slice(0, end));
      partialLine = (end > 0 ? '' : partialLine) + output.text.slice(end);
      if (output.isDone) return;
    }
  }

  async function fetchOutput(runId: string, key: string): Promise<void> {
    const { paths, state } = listActiveRuns().find(({ paths }) => paths.id === runId) ?? {};
    const host = state && findHost(state, state.inFlight[key]?.step.host);
    if (!paths || !host) return;
    for (let hasMore = true; hasMore; ) {
      const sizes = getOutputSizes(paths, key);
      const input = { runInstanceId: getRunInstanceId(runId, state), key, sizes };
      const chunks = await callHost(host.queue, 'readStepOutput', input);
      // The step has finished meanwhile, and its full output has been received.
      if (existsSync(paths.report(key))) return;
      writeOutput(paths, key, chunks);
      hasMore =
        chunks.some(({ bytes }) => bytes.length > MAX_LIVE_BYTES / 2) &&
        Object.values(sizes).every((size) => size < MAX_FILE_BYTES);
    }
  }

  async function handleRequest(line: string, socket: Socket): Promise<void> {
    const request = IpcRequest.parse(JSON.parse(line));
    if (request.type === 'fetchOutput') await fetchOutput(request.run, request.key);
    else {
      const { name, taskQueue } = await findCoordinator(request.run);
      if (request.operation) return relayOperation(taskQueue, request.operation, socket);
      socket.write(encodeMessage({ type: 'value', value: name }));
    }
    socket.write(encodeMessage({ type: 'done' }));
  }

  const server = createServer((socket) => {
    const lines = createInterface({ input: socket.on('error', () => {}) }).on('error', () => {});
    lines.once('line', async (line) => {
      await handleRequest(line, socket).catch((error) => socket.write(encodeMessage(createErrorMessage(error))));
      socket.end();
    });
  });
  const { ipcSocket } = getServiceFiles(home);
  rmSync(ipcSocket, { force: true });
  await withShortPath(ipcSocket, (path) => once(server.listen(path), 'listening'));
}
