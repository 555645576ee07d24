import { statSync } from 'node:fs';
import { MODELS } from '../../kinds/models.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { resolveRun } from '../../store/find.ts';
import { RunRecord } from '../../store/run-record.ts';

const MAX_CACHED_RECORDS = 8;

/** By record directory, least recently used first. */
const cache = new Map<string, { record: RunRecord; version: string }>();

/** `openRun` for queries that a server repeats: only the events that are new since the last call are read. */
export function openCachedRun(home: HomePaths, idPrefix: string): RunRecord {
  const paths = getRunPaths(home, resolveRun(home, idPrefix));
  // It differs once the spec is revised, or the id is reused by another run.
  const version = `${statSync(paths.spec).mtimeMs} ${statSync(paths.events).ino}`;
  const cached = cache.get(paths.record);
  // A record whose refresh throws is left out of the cache.
  cache.delete(paths.record);
  const record = cached?.version === version ? cached.record : new RunRecord(paths, MODELS);
  record.refresh();
  cache.set(paths.record, { record, version });
  for (const key of [...cache.keys()].slice(0, -MAX_CACHED_RECORDS)) cache.delete(key);
  return record;
}
