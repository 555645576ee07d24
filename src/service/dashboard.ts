import { existsSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import type { HomePaths } from '../platform/home/paths.ts';
import { createErrorHandler } from '../platform/process/logger.ts';
import { getDashboardFiles } from '../store/dashboard.ts';

const POLL_INTERVAL_MS = 500;

/**
 * Keeps the HTTP server running while the home has a dashboard session. As a thread it ends with the service, but has
 * its own event loop, heap and `process.env`: a slow request delays no run, and no request sees the service's variables.
 */
export function superviseDashboard(home: HomePaths): void {
  let thread: Worker | undefined;
  const ensureThread = () => {
    if (thread || !existsSync(getDashboardFiles(home).session)) return;
    thread = new Worker(new URL('dashboard.js', import.meta.url), { workerData: home, env: {} })
      .on('error', createErrorHandler('The dashboard failed'))
      .on('exit', () => {
        thread = undefined;
      });
  };
  ensureThread();
  setInterval(ensureThread, POLL_INTERVAL_MS).unref();
}
