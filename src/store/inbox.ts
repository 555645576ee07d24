import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { BaseControl, type Control } from '../engine/controls.ts';
import { writeJson } from '../platform/fs/json-file.ts';
import { releaseDiskReserve } from '../platform/home/disk.ts';
import type { HomePaths } from '../platform/home/paths.ts';

/**
 * Without `control`, it only ensures that the run has a workflow. Kind-specific fields are kept for the service to
 * validate.
 */
export const InboxMessage = z.object({ run: z.string(), control: BaseControl.loose().optional() });
export type InboxMessage = { run: string; control?: Control };

/** Commands reach the service through files, which persist while it is down. The file names sort by time. */
export async function enqueueInboxMessage(home: HomePaths, message: InboxMessage): Promise<void> {
  releaseDiskReserve(home);
  await writeJson(join(home.inbox, `${Date.now()}-${randomUUID()}.json`), message);
}
