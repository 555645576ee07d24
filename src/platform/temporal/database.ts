import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { HomePaths } from '../home/paths.ts';
import { getHomeId } from '../home/service-files.ts';
import { getLogger } from '../process/logger.ts';

/** SQLite's error messages for a corrupt file or an incompatible schema. Does not match a full disk. */
export const UNUSABLE_DATABASE =
  /file is not a database|disk image is malformed|malformed database schema|no such (table|column)|has no column named|version compatibility check failed/;

/** Unique to the home, so that it identifies the server in `ps`. */
export const getDatabaseName = (home: HomePaths): string => `temporal-${getHomeId(home)}.db`;

/**
 * Renames the database to `*.unusable`, replacing an earlier one. No data is lost: runs are rebuilt from their records.
 */
export function quarantineDatabase(home: HomePaths): void {
  const file = join(home.service, getDatabaseName(home));
  if (existsSync(file)) renameSync(file, `${file}.unusable`);
  for (const journal of ['wal', 'shm', 'journal']) rmSync(`${file}-${journal}`, { force: true });
  getLogger().warn(`Temporal could not use its database, which is now ${file}.unusable. Starting with a new one.`);
}
