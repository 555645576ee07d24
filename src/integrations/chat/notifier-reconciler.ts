import { existsSync, rmSync } from 'node:fs';
import { writeJson } from '../../platform/fs/json-file.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { getLogger } from '../../platform/process/logger.ts';
import type { RunKinds } from '../../runtime/run-kind.ts';
import { createDeliveryCursors, getCursorsFile, hasChat, listRunsWithPendingNotifications } from '../../store/chat.ts';
import { wasDeleted } from '../../store/find.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { RunNotifier } from './run-notifier.ts';

/** Returns a periodic task that maintains a notifier for each run, active or ended, with pending notifications. */
export function createNotifierReconciler(
  home: HomePaths,
  kinds: RunKinds,
  listLiveRuns: () => RunRecord[],
): () => Promise<void> {
  /** Null for an unreadable record, which is not retried. */
  const notifiers = new Map<string, RunNotifier | null>();

  function reconcileRun(id: string): void {
    const paths = getRunPaths(home, id);
    if (!notifiers.has(id) && existsSync(paths.events)) notifiers.set(id, null).set(id, new RunNotifier(paths, kinds));
    const notifier = notifiers.get(id);
    if (!wasDeleted(paths)) notifier?.sendNotifications();
    if (!wasDeleted(paths) && !notifier?.isDone) return;
    notifier?.close();
    notifiers.delete(id);
    rmSync(getCursorsFile(paths), { force: true });
  }

  return async () => {
    for (const { paths, state, history } of listLiveRuns().filter(({ spec }) => hasChat(spec.config))) {
      // The run had ended with all notifications delivered, and a control has reopened it.
      if (!state.ended && !existsSync(getCursorsFile(paths)))
        await writeJson(getCursorsFile(paths), createDeliveryCursors((history.controls.at(-1)?.seq ?? state.seq) - 1));
    }
    for (const id of listRunsWithPendingNotifications(home)) {
      try {
        reconcileRun(id);
      } catch (error) {
        getLogger().error({ run: id, error }, 'Cannot reconcile the notifier');
      }
    }
  };
}
