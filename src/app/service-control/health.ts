import type { HomePaths } from '../../platform/home/paths.ts';
import { getServiceFiles } from '../../platform/home/service-files.ts';
import { findLockHolder } from '../../platform/process/mutex.ts';
import { createLivenessProbe, createServerProbe, isUnresponsive } from '../../platform/process/responsiveness.ts';
import { parseServiceInfo, readServiceInfo } from './info.ts';

/** A wrong report is harmless, so reporting uses fewer probes than replacing the process does. */
const MAX_REPORT_PROBES = 10;

interface UnresponsiveProcess {
  /** Such as "The service (process 123)". */
  description: string;
  /** The service's pid, even if the unresponsive process is the Temporal server. */
  servicePid: number;
}

/** Probes the home's service, then the Temporal server that it started. Takes a millisecond or two if both answer. */
export async function findUnresponsiveProcess(home: HomePaths, maxProbes?: number) {
  const holder = await findLockHolder(getServiceFiles(home).serviceLock);
  if (!holder?.local) return undefined;
  const describeProcess = (name: string, pid: number): UnresponsiveProcess => ({
    description: `${name} (process ${pid})`,
    servicePid: holder.pid,
  });
  if (await isUnresponsive(holder.pid, createLivenessProbe(holder.socket), maxProbes))
    return describeProcess('The service', holder.pid);
  const info = parseServiceInfo(holder);
  if (info?.server_pid && (await isUnresponsive(info.server_pid, createServerProbe(info.address), maxProbes)))
    return describeProcess("Temporal's server", info.server_pid);
  return undefined;
}

/** Describes an unresponsive process, including an external Temporal server, and the fix. Sends no signal. */
export async function describeUnresponsiveProcess(
  home: HomePaths,
  externalAddress?: string,
): Promise<string | undefined> {
  const unresponsive = await findUnresponsiveProcess(home, MAX_REPORT_PROBES);
  if (unresponsive) return `${unresponsive.description} does not respond. Replace it with: codearmy up`;
  const info = await readServiceInfo(home);
  const address = info ? !info.server_pid && info.address : externalAddress;
  if (!address || !(await isUnresponsive(null, createServerProbe(address), MAX_REPORT_PROBES))) return undefined;
  return `Your Temporal server at ${address} does not respond. Restart it.`;
}
