// Deleting a large checkout takes seconds, so a directory is first renamed out of use, and deleted later.
import { randomUUID } from 'node:crypto';
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { listDirectory, removePath } from '../fs/files.ts';
import { exec } from '../process/exec.ts';
import type { HomePaths } from './paths.ts';

/** No run's id starts with a dot. */
const TRASH_PREFIX = '.trash-';

/** Atomic, so that an interruption cannot leave `directory` partly deleted. */
export function moveToTrash(home: HomePaths, directory: string): void {
  renameSync(directory, join(home.runtimes, `${TRASH_PREFIX}${randomUUID()}`));
}

export const listTrashEntries = (home: HomePaths): string[] =>
  listDirectory(home.runtimes)
    .filter((name) => name.startsWith(TRASH_PREFIX))
    .map((name) => join(home.runtimes, name));

/** Several processes may delete the same `entry` at once. */
export async function deleteTrashEntry(entry: string): Promise<void> {
  // `rm` is many times faster than Node, which then removes only what `rm` had no permission for.
  await exec({ command: ['rm', '-rf', '--', entry], cwd: '/', env: { PATH: `/bin:/usr/bin:${process.env.PATH}` } });
  await removePath(entry);
}
