// The entry point of the service's dashboard thread. It applies each new session, and exits when there is none.
import { setTimeout as sleep } from 'node:timers/promises';
import { workerData } from 'node:worker_threads';
import { readJsonIfExists } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { DashboardSession, getDashboardFiles } from '../../store/dashboard.ts';
import { createDashboardServer } from './server.ts';

const POLL_INTERVAL_MS = 250;

async function serveSessions(home: HomePaths): Promise<never> {
  const server = createDashboardServer(home);
  for (let appliedId: string | undefined; ; await sleep(POLL_INTERVAL_MS)) {
    const session = readJsonIfExists(getDashboardFiles(home).session, DashboardSession);
    if (!session) process.exit();
    if (session.id === appliedId) continue;
    process.env = session.env;
    await server.applySession(session);
    appliedId = session.id;
  }
}

void serveSessions(workerData);
