import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { AppError, InputError } from '../../lib/errors.ts';
import { getServiceFiles } from '../../platform/home/service-files.ts';
import { withShortPath } from '../../platform/process/liveness-socket.ts';
import { decodeMessage, type IpcRequest } from '../../remote/ipc-messages.ts';
import type { CallerContext } from '../context.ts';

/** Yields the response's values. Throws `run_not_found` if the service is down or shares no key with other hosts. */
export async function* requestFromService<Value>(context: CallerContext, request: IpcRequest): AsyncGenerator<Value> {
  const socket = await withShortPath(getServiceFiles(context.home).ipcSocket, async (path) => {
    const socket = connect(path);
    return once(socket, 'connect').then(() => socket);
  }).catch(() => undefined);
  if (!socket) throw new InputError('No other host is reachable.', 'run_not_found');
  socket.write(`${JSON.stringify(request)}\n`);
  for await (const line of createInterface({ input: socket })) {
    const message = decodeMessage(line);
    if (message.type === 'done') return;
    if (message.type === 'error')
      throw message.code ? new AppError(message.text, message.code) : new Error(message.text);
    if (message.type === 'progress') context.onProgress?.(message.text);
    else yield message.value as Value;
  }
  throw new Error("The command was interrupted: this host's service has stopped.");
}

/** Returns the response's last value. */
export async function callService<Value>(context: CallerContext, request: IpcRequest): Promise<Value> {
  let result: Value | undefined;
  for await (const value of requestFromService<Value>(context, request)) result = value;
  return result as Value;
}
