import { readFile } from 'node:fs/promises';
import type { HomePaths } from '../home/paths.ts';
import { getServiceFiles } from '../home/service-files.ts';
import { readCommandLine } from '../process/identity.ts';
import { pollUntil } from '../process/poll.ts';
import { terminateProcess } from '../process/terminate.ts';
import { getDatabaseName } from './database.ts';
import { isListening, readPreviousPorts } from './ports.ts';

/**
 * Kills the server of a service that was killed, because Temporal does not stop two servers from sharing a database.
 */
export async function killOrphanedServer(home: HomePaths): Promise<boolean> {
  const pid = Number(await readFile(getServiceFiles(home).serverPid, 'utf8').catch(() => ''));
  if (!pid || !(await readCommandLine(pid))?.includes(`--db-filename ${getDatabaseName(home)}`)) return false;
  if (!(await terminateProcess(-pid, 'SIGKILL')))
    throw new Error(`The previous Temporal server, process ${pid}, did not exit after SIGKILL.`);
  // `ps` reports an exit shortly before the last thread releases its ports and files.
  const ports = readPreviousPorts(home);
  if (ports) await pollUntil(async () => !(await isListening(ports.grpc)), 1000);
  return true;
}
