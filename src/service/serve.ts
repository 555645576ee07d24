import { fileURLToPath } from 'node:url';
import { lockHome } from '../app/service-control/lock.ts';
import { InputError } from '../lib/errors.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import { enableSpawner } from '../platform/process/exec.ts';
import { configureServiceLog, createErrorHandler, getLogger } from '../platform/process/logger.ts';
import { openTemporal } from '../platform/temporal/open.ts';
import type { RunOperation } from '../remote/membership/operation-sessions.ts';
import { superviseDashboard } from './dashboard.ts';
import { createLogRedactor } from './log-redactor.ts';
import { applyV8Flags } from './v8-flags.ts';

/** Runs the service of `home`. Stopping it in any way stops no agent: the next service adopts them. */
export async function runService(
  home: HomePaths,
  loadOperations: () => Promise<{ runOperation: RunOperation }>,
): Promise<void> {
  // A failed write of the log, as on a full disk, must not stop the service. The CLI's listeners would exit.
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error').on('error', () => {});
  configureServiceLog(createLogRedactor(home));
  const lock = await lockHome(home);
  let recoverRuns = async () => {};
  let reapDeletedRuns = async () => {};
  const temporalPromise = openTemporal(home, { onRestart: () => recoverRuns() });
  const shutDown = async (exitCode: number) => {
    // If the whole home was deleted, no later service will know of its agents.
    await reapDeletedRuns().catch(createErrorHandler('Cannot reap deleted runs'));
    await temporalPromise.then((temporal) => temporal.close()).catch(() => {});
    lock.release();
    process.exit(exitCode);
  };
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => shutDown(0));

  try {
    enableSpawner(fileURLToPath(new URL('spawner.js', import.meta.url)));
    // A later first load could fail: an upgrade may replace the package, or file descriptors may run out.
    getLogger();
    // Loading the worker's code blocks the event loop, so it is deferred until the server is starting.
    const temporal = await temporalPromise;
    const { createWorkerRuntime } = await import('./worker-runtime.ts');
    const runtime = await createWorkerRuntime(home, temporal, (await loadOperations()).runOperation);
    applyV8Flags();
    reapDeletedRuns = runtime.reapDeletedRuns;
    recoverRuns = async () => {
      await runtime.takeOverRuns();
      const { address, ui, namespace } = temporal;
      lock.announce({ server_pid: temporal.serverPid(), address, ui, namespace });
    };
    // Before the first poll, so that no workflow begun by other code is ever replayed.
    await recoverRuns();
    superviseDashboard(home);
    await runtime.run();
  } catch (error) {
    getLogger().fatal({ error }, 'The service failed');
    await shutDown(error instanceof InputError ? 2 : 1);
  }
}
