import { existsSync, statSync } from 'node:fs';
import { acceptsCommands } from '../../engine/chat.ts';
import { MODELS } from '../../kinds/models.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { getLogger } from '../../platform/process/logger.ts';
import { hasEnded, listRuns } from '../../store/find.ts';
import { listRunsWithPendingSync } from '../../store/forge/pending.ts';
import { listSyncedRuns } from '../../store/forge/sync-state.ts';
import { RunRecord } from '../../store/run-record.ts';
import { deleteShellEnv } from '../../store/secrets.ts';

/** Users may query, accept or correct a result several days after the run ends. */
const RETENTION_MS = 7 * 24 * 3_600_000;

const isExpired = (file: string): boolean =>
  Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) > RETENTION_MS;

/** Returns a function that lists the runs that accept text commands: active and recently ended ones. */
export function createControllableRunLister(home: HomePaths, listActiveRuns: () => RunRecord[]): () => RunRecord[] {
  const endedRuns = new Map<string, RunRecord | undefined>(listRuns(home).map((id) => [id, undefined]));

  const syncedIds = new Set<string>();

  /** `pr` can give a run its forge after it has ended. */
  function addNewlySyncedRuns(): void {
    for (const id of listSyncedRuns(home).filter((candidate) => !syncedIds.has(candidate))) {
      syncedIds.add(id);
      endedRuns.get(id)?.reloadSpec();
      if (!endedRuns.has(id)) endedRuns.set(id, undefined);
    }
    for (const id of listRunsWithPendingSync(home)) if (!endedRuns.has(id)) endedRuns.set(id, undefined);
  }

  function readRecord(id: string): RunRecord | undefined {
    const paths = getRunPaths(home, id);
    // Only runs with a chat or a forge have this file, and `clean` removes it.
    if (!existsSync(paths.chatSecrets) || !existsSync(paths.events)) return undefined;
    // `pr` rewrites the spec, and so restarts the period.
    if (isExpired(paths.events) && isExpired(paths.spec)) {
      // A newer file belongs to a command that is reopening the run.
      if (isExpired(paths.shellEnv) && hasEnded(paths)) deleteShellEnv(paths);
      return undefined;
    }
    try {
      const record = endedRuns.get(id) ?? new RunRecord(paths, MODELS);
      record.refresh();
      return acceptsCommands(record.spec.config) ? record : undefined;
    } catch (error) {
      getLogger().error({ run: id, error }, 'Cannot read the run record');
      return undefined;
    }
  }

  return () => {
    addNewlySyncedRuns();
    const runs = new Map(
      listActiveRuns().flatMap((record) => (acceptsCommands(record.spec.config) ? [[record.spec.id, record]] : [])),
    );
    for (const id of new Set([...endedRuns.keys(), ...runs.keys()])) {
      // A reopened run's record is refreshed too, since `waitForControlAck` may be polling it.
      const record = runs.has(id) && !endedRuns.get(id) ? undefined : readRecord(id);
      if (record || runs.has(id)) endedRuns.set(id, record);
      else endedRuns.delete(id);
      if (record && !runs.has(id)) runs.set(id, record);
    }
    return [...runs.values()];
  };
}
