import * as z from 'zod';
import type { HomePaths } from '../../platform/home/paths.ts';
import { getServiceFiles } from '../../platform/home/service-files.ts';
import { findLockHolder, type LockHolder } from '../../platform/process/mutex.ts';

const PublishedServiceInfo = z.object({
  server_pid: z.number().nullable(),
  address: z.string(),
  ui: z.string().nullable(),
  namespace: z.string(),
  build: z.string(),
});

export type ServiceInfo = z.infer<typeof PublishedServiceInfo> & { pid: number; host: string };

/** The service on this machine, if it is alive and ready. Starts no process. */
export const readServiceInfo = async (home: HomePaths): Promise<ServiceInfo | undefined> =>
  parseServiceInfo(await findLockHolder(getServiceFiles(home).serviceLock));

export function parseServiceInfo(holder: LockHolder | undefined): ServiceInfo | undefined {
  const announcement = PublishedServiceInfo.safeParse(holder?.note).data;
  return announcement && holder?.local ? { ...announcement, pid: holder.pid, host: holder.host } : undefined;
}
