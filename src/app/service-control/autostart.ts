import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { InputError } from '../../lib/errors.ts';
import { createHome } from '../../platform/home/create.ts';
import { getServiceFiles, WORKER_FILE } from '../../platform/home/service-files.ts';
import { pollUntil } from '../../platform/process/poll.ts';
import { ensureTemporal } from '../../platform/temporal/binary.ts';
import { readServiceInfo } from './info.ts';
import { type ServiceCaller, START_TIMEOUT_MS } from './launch.ts';
import { clearStopMarker, stopService } from './lifecycle.ts';
import { buildStartScript, createServiceManager, getStartScriptPath } from './unit.ts';

/** Installs a systemd or launchd unit, which starts the service after a reboot or a crash. Returns its path. */
export async function installAutostart(caller: ServiceCaller, entry = WORKER_FILE) {
  const { home, env, onProgress = () => {} } = caller;
  createHome(home);
  if (!env.TEMPORAL_ADDRESS) await ensureTemporal(onProgress, env);
  const manager = createServiceManager(caller);
  await manager.check();
  await stopService(home);
  clearStopMarker(home);

  await writeFile(getStartScriptPath(home), buildStartScript(caller, entry), { mode: 0o600 });
  await mkdir(dirname(manager.file), { recursive: true });
  await writeFile(manager.file, manager.renderUnit(getStartScriptPath(home)));
  await manager.enable(onProgress);
  if (!(await pollUntil(() => readServiceInfo(home), START_TIMEOUT_MS))) {
    throw new InputError(
      `${manager.file} is installed, but the service did not start. See ${getServiceFiles(home).log}`,
    );
  }
  return manager.file;
}

/** Stops and removes the unit. Returns whether it existed. */
export async function uninstallAutostart(caller: ServiceCaller): Promise<boolean> {
  const { home } = caller;
  if (!existsSync(home.root)) return false;
  const manager = createServiceManager(caller);
  if (!existsSync(manager.file)) return false;
  await manager.disable();
  await Promise.all([manager.file, getStartScriptPath(home)].map((file) => rm(file, { force: true })));
  return true;
}
