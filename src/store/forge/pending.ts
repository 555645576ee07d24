// One file for each run that the service must sync to its forge. It holds the time of the last sync request.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listDirectory } from '../../platform/fs/files.ts';
import type { HomePaths, RunPaths } from '../../platform/home/paths.ts';
import type { RunRecord } from '../run-record.ts';
import { type ForgeSyncState, readSyncState } from './sync-state.ts';

export const getSyncRequestDirectory = (home: HomePaths): string => join(home.forge, 'owed');

export const listRunsWithPendingSync = (home: HomePaths): string[] => listDirectory(getSyncRequestDirectory(home));

/** Requests an immediate full sync, regardless of the stored sync state. */
export function requestSync(paths: RunPaths, at = Date.now()): void {
  mkdirSync(getSyncRequestDirectory(paths.home), { recursive: true });
  writeFileSync(getSyncRequestFile(paths), String(at));
}

export const readSyncRequestTime = (paths: RunPaths): number => Number(readFileSync(getSyncRequestFile(paths), 'utf8'));

export const clearSyncRequest = (paths: RunPaths): void => rmSync(getSyncRequestFile(paths), { force: true });

/** Requests a full sync, and yields the sync state after each attempt until `isFinished` returns true. */
export async function* watchSyncAttempts(record: RunRecord, isFinished: () => boolean): AsyncGenerator<ForgeSyncState> {
  // Later than any attempt that has started, even within this millisecond or before the clock was set back.
  let lastAttemptAt = Math.max(Date.now(), readSyncState(record).triedAt);
  requestSync(record.paths, lastAttemptAt + 1);
  for (let pollCount = 0; !isFinished(); pollCount++) {
    const syncState = readSyncState(record);
    if (syncState.triedAt > lastAttemptAt) yield syncState;
    // The service may have cleared the request just as it was written.
    else if (!existsSync(getSyncRequestFile(record.paths))) requestSync(record.paths, lastAttemptAt + 1);
    lastAttemptAt = Math.max(lastAttemptAt, syncState.triedAt);
    await sleep(Math.min(25 + pollCount, 500));
  }
}

const getSyncRequestFile = ({ home, id }: RunPaths): string => join(getSyncRequestDirectory(home), id);
