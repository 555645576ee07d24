// A run exists once its first event is written. Until then its directory holds a lock, which distinguishes a killed
// start from one in progress and from another tool's directory.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../lib/errors.ts';
import { isFile, listDirectory } from '../../platform/fs/files.ts';
import { getRunPaths, type HomePaths, type RunPaths } from '../../platform/home/paths.ts';
import { findLockHolder, tryLock } from '../../platform/process/mutex.ts';
import { getCursorsFile } from '../../store/chat.ts';
import { removeSecrets } from '../../store/secrets.ts';

const LOCK_NAME = '.starting';
/** The files that a start writes, and their temp files. Any other file belongs to the user. */
const START_FILE_PATTERN = /^(\.starting|run\.json|plans|events\.jsonl)(\.\w+)?$/;

/** Locks the id in `paths` and calls `createRun`. Removes the partial run if that fails. */
export async function claimRunId(paths: RunPaths, createRun: () => Promise<void>): Promise<void> {
  const attempt = (await isRunIdAvailable(paths)) && (await tryLock(join(paths.record, LOCK_NAME)));
  if (!attempt || 'holder' in attempt) throw createIdTakenError(paths);
  try {
    if (existsSync(paths.events)) throw createIdTakenError(paths);
    removePartialRun(paths);
    await createRun();
  } finally {
    const isCreated = existsSync(paths.events);
    if (!isCreated) removePartialRun(paths);
    removePath(isCreated ? join(paths.record, LOCK_NAME) : paths.record);
    attempt.lock.release();
  }
}

export async function isRunIdAvailable(paths: RunPaths): Promise<boolean> {
  if (paths.record === paths.home.config) return false;
  if (!existsSync(paths.record)) return !existsSync(paths.runtime);
  return isInterruptedStart(paths) && !(await findLockHolder(join(paths.record, LOCK_NAME)));
}

/** Removes the files of killed starts, which may include a clone and secrets. Returns their run ids. */
export async function removeInterruptedStarts(home: HomePaths): Promise<string[]> {
  const ids = [];
  for (const paths of listDirectory(home.root).map((id) => getRunPaths(home, id))) {
    if (!existsSync(join(paths.record, LOCK_NAME)) || !(await isRunIdAvailable(paths))) continue;
    await claimRunId(paths, async () => {});
    ids.push(paths.id);
  }
  return ids;
}

export function createIdTakenError({ id, home, events }: RunPaths): InputError {
  const statusHint = existsSync(events) ? `, or see that run with: codearmy status ${id}` : '.';
  return new InputError(`The id ${id} is taken in ${home.root}. Choose another with --id${statusHint}`);
}

function isInterruptedStart(paths: RunPaths): boolean {
  if (isFile(paths.record) || existsSync(paths.events) || existsSync(paths.step(''))) return false;
  const names = listDirectory(paths.record);
  return names.every((name) =>
    names.includes(LOCK_NAME) ? START_FILE_PATTERN.test(name) : name.startsWith(LOCK_NAME),
  );
}

/** Keeps the lock, which must be removed last. */
function removePartialRun(paths: RunPaths): void {
  const { record, runtime } = paths;
  const writtenPaths = listDirectory(record).flatMap((name) => (name.startsWith(LOCK_NAME) ? [] : join(record, name)));
  [...writtenPaths, runtime, getCursorsFile(paths)].forEach(removePath);
  removeSecrets(paths);
}

const removePath = (path: string): void => rmSync(path, { recursive: true, force: true });
