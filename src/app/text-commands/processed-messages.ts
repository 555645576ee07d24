import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { BaseControl } from '../../engine/controls.ts';
import { listDirectory } from '../../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import type { CommandReply } from './handle-command.ts';

const RETENTION_MS = 30 * 24 * 3_600_000;

const ProcessedMessage = z.object({
  text: z.string(),
  sent: BaseControl.pick({ command: true, task: true }).extend({ run: z.string() }).optional(),
});

const getMessageDirectory = (home: HomePaths): string => join(home.service, 'heard');

/**
 * Calls `handleMessage` once for each `id`, across redeliveries and restarts. The record has only accepted commands,
 * and a rejected one must not be retried later, when it might pass or reach another run.
 */
export async function handleMessageOnce(home: HomePaths, id: string, handleMessage: () => Promise<CommandReply>) {
  const file = join(getMessageDirectory(home), `${id}.json`);
  const previousReply = readJsonIfExists(file, ProcessedMessage);
  if (previousReply) return { reply: previousReply, isRepeat: true };
  const reply = await handleMessage();
  await writeJson(file, reply);
  return { reply, isRepeat: false };
}

export function deleteExpiredMessages(home: HomePaths): void {
  for (const name of listDirectory(getMessageDirectory(home))) {
    const file = join(getMessageDirectory(home), name);
    if (Date.now() - statSync(file).mtimeMs > RETENTION_MS) rmSync(file);
  }
}
