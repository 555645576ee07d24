import { randomInt } from 'node:crypto';
import { connect } from 'node:net';
import * as z from 'zod';
import { tryReadJson } from '../fs/json-file.ts';
import type { HomePaths } from '../home/paths.ts';
import { getServiceFiles } from '../home/service-files.ts';

export const LOOPBACK = '127.0.0.1';

const Ports = z.object({ grpc: z.int(), ui: z.int() });
export type Ports = z.infer<typeof Ports>;

export const readPreviousPorts = (home: HomePaths): Ports | undefined =>
  tryReadJson(getServiceFiles(home).ports, Ports);

/** Chooses free ports, preferring the previous ones so that links to the Web UI stay valid. */
export async function choosePorts(home: HomePaths): Promise<Ports> {
  const [{ default: getPort }, { default: writeFile }] = await Promise.all([
    import('get-port'),
    import('write-file-atomic'),
  ]);
  const previous = readPreviousPorts(home);
  // Below the ephemeral port range, so that an outgoing connection cannot take the port during a restart.
  const listRandomPorts = () => Array.from({ length: 10 }, () => randomInt(20_000, 32_000));
  const choosePort = (preferredPort?: number) =>
    getPort({ host: LOOPBACK, port: preferredPort ? [preferredPort, ...listRandomPorts()] : listRandomPorts() });
  const ports = { grpc: await choosePort(previous?.grpc), ui: await choosePort(previous?.ui) };
  await writeFile(getServiceFiles(home).ports, JSON.stringify(ports), { fsync: false });
  return ports;
}

export function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}
