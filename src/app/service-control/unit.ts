// The service as a unit of systemd or launchd.
import { join } from 'node:path';
import { readTextIfExists } from '../../platform/fs/files.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { getHomeId, getServiceFiles } from '../../platform/home/service-files.ts';
import { findLockHolder } from '../../platform/process/mutex.ts';
import { pollUntil } from '../../platform/process/poll.ts';
import { quoteShellArgument } from '../../platform/process/quote.ts';
import { parseServiceInfo, type ServiceInfo } from './info.ts';
import { LOW_MEMORY_ENV, type ServiceCaller, START_TIMEOUT_MS } from './launch.ts';
import { createLaunchdManager, createSystemdManager } from './managers.ts';

const SETTING_NAME_PATTERN =
  /^(XDG_\w+_HOME|(TEMPORAL|CODEARMY)_\w+|NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY|(https?|no)_proxy)$/;

export function createServiceManager({ home, env }: ServiceCaller) {
  const name = `codearmy-${getHomeId(home)}`;
  return process.platform === 'darwin' ? createLaunchdManager(name) : createSystemdManager(name, env);
}

// In the secrets directory, since the script may contain Temporal's API key.
export const getStartScriptPath = (home: HomePaths) => join(home.secrets, 'autostart.sh');

/** Both managers restart only what fails, so exiting 0 after `down` keeps the service down. */
export function buildStartScript(caller: ServiceCaller, entry: string): string {
  const { stopped, log } = getServiceFiles(caller.home);
  const command = quoteShellArgument(process.execPath);
  const exportLines = formatExports({ PATH: caller.env.PATH, ...LOW_MEMORY_ENV });
  return `${exportLines}[ -e ${quoteShellArgument(stopped)} ] && exit 0
${formatSettings(caller, entry)}cd "$CODEARMY_HOME" && exec ${command} "$entry" >>${quoteShellArgument(log)} 2>&1
`;
}

/**
 * Starts the service through its unit, so that it is restarted after a crash. Returns undefined if there is no unit, if
 * the unit's settings differ from the caller's, or if the service fails to start.
 */
export async function startAsUnit(caller: ServiceCaller, entry: string): Promise<ServiceInfo | undefined> {
  const { home } = caller;
  if (!readTextIfExists(getStartScriptPath(home))?.includes(formatSettings(caller, entry))) return undefined;
  try {
    await createServiceManager(caller).start();
  } catch {
    return undefined;
  }
  let hasStarted = false;
  const outcome = await pollUntil(async () => {
    const holder = await findLockHolder(getServiceFiles(home).serviceLock);
    hasStarted ||= holder !== undefined;
    return parseServiceInfo(holder) ?? (hasStarted && !holder && 'failed');
  }, START_TIMEOUT_MS);
  return outcome === 'failed' ? undefined : outcome;
}

/** The settings that identify a service. The first and last lines prevent a substring from matching. */
function formatSettings({ home, env }: ServiceCaller, entry: string): string {
  const settings = Object.entries(env).filter(([name]) => SETTING_NAME_PATTERN.test(name));
  const exportLines = formatExports({ ...Object.fromEntries(settings), CODEARMY_HOME: home.root });
  return `# Settings\n${exportLines}entry=${quoteShellArgument(entry)}\n`;
}

const formatExports = (variables: NodeJS.ProcessEnv): string =>
  Object.entries(variables)
    .map(([name, value = '']) => `export ${name}=${quoteShellArgument(value)}\n`)
    .sort()
    .join('');
