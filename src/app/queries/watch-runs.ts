import { setTimeout as sleep } from 'node:timers/promises';
import { getFileSize } from '../../platform/fs/files.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { listRuns } from '../../store/find.ts';
import type { CallerContext } from '../context.ts';

const POLL_INTERVAL_MS = 100;

/** Yields the ids of the runs that were created or deleted, or that have new events, until `signal` aborts. */
export function watchRuns({ home, signal }: CallerContext): AsyncGenerator<{ data: string[] }> {
  let sizes = readEventFileSizes(home);
  return (async function* () {
    while (!signal?.aborted) {
      // A home with thousands of runs is polled less often.
      await sleep(POLL_INTERVAL_MS + sizes.size / 2);
      const previous = sizes;
      sizes = readEventFileSizes(home);
      const ids = new Set([...previous.keys(), ...sizes.keys()]);
      const changedIds = [...ids].filter((id) => previous.get(id) !== sizes.get(id));
      if (changedIds.length > 0) yield { data: changedIds };
    }
  })();
}

const readEventFileSizes = (home: HomePaths): Map<string, number> =>
  new Map(listRuns(home).map((id) => [id, getFileSize(getRunPaths(home, id).events)]));
