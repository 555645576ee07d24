import * as z from 'zod';
import { saveWebhookSecrets } from '../../integrations/forge/webhook-secrets.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { getRunPaths } from '../../platform/home/paths.ts';
import { deleteTrashEntry, listTrashEntries } from '../../platform/home/trash.ts';
import { hasEnded, listRuns } from '../../store/find.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { readServiceInfo } from '../service-control/info.ts';
import { ensureService, stopService } from '../service-control/lifecycle.ts';

export const BringServiceUpInput = z.object({ install: z.boolean().optional(), uninstall: z.boolean().optional() });

/** Starts the service, after installing or removing its unit. The result's fields are null if it stays down. */
export async function bringServiceUp(context: CallerContext, input: z.input<typeof BringServiceUpInput>) {
  const { home, env, onProgress = () => {} } = context;
  const { install, uninstall } = parseInput(BringServiceUpInput, input);
  if (install && uninstall) throw new InputError('Give either --install or --uninstall, not both.');
  if (install) {
    const file = await (await import('../service-control/autostart.ts')).installAutostart(context);
    onProgress(`Installed ${file}. The service now starts by itself, except after \`codearmy down\`.`);
  }
  if (uninstall) {
    const wasUp = await readServiceInfo(home);
    const removed = await (await import('../service-control/autostart.ts')).uninstallAutostart(context);
    onProgress(removed ? 'The service no longer starts by itself.' : 'The service was not set to start by itself.');
    // Removing the unit stops its service, and the runs should go on. One that was down stays down.
    if (!wasUp) return { pid: null, server_pid: null, address: null, ui: null };
  }

  const { pid, server_pid, address, ui } = await ensureService(context);
  await saveWebhookSecrets(home, env);
  const triggerNote = await (await import('./register-trigger.ts')).registerTrigger(context);
  if (triggerNote) onProgress(triggerNote);
  return { pid, server_pid, address, ui };
}

/** Stops the service, but no agent. `stopped` is false if it was not running. */
export async function bringServiceDown({ home, onProgress }: CallerContext) {
  const stopped = await stopService(home);
  // Otherwise the worktrees of a run that has just ended would stay, with their `copy` files, until the next start.
  for (const entry of listTrashEntries(home))
    await deleteTrashEntry(entry).catch((error) => onProgress?.(`Cannot delete ${entry}: ${getErrorMessage(error)}`));
  return { stopped, hasUnfinishedRuns: listRuns(home).some((id) => !hasEnded(getRunPaths(home, id))) };
}
