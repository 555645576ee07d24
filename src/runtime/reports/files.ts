import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { findTask } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import { listSubdirectories, readTextIfExists } from '../../platform/fs/files.ts';

const TEMP_FILE_NAME = '.page.tmp';

export const GITIGNORE = `/control*.md\n/${TEMP_FILE_NAME}\n`;

/**
 * Writes `text` to `path` through a temp file if it differs, or deletes the page if `text` is `undefined`. There is no
 * fsync, since pages can be regenerated from the record.
 */
export function writePage(root: string, path: string, text: string | undefined): void {
  const file = resolve(root, path);
  if (text === undefined) {
    rmSync(file, { force: true });
  } else if (readTextIfExists(file) !== text) {
    mkdirSync(dirname(file), { recursive: true });
    if (isAbsolute(path)) {
      // Other programs poll this file, so it must always exist. It may also be on another file system.
      writeFileAtomic.sync(file, text, { fsync: false });
      return;
    }
    writeFileSync(join(root, TEMP_FILE_NAME), text);
    // On ext4, renaming over an existing file forces a flush.
    rmSync(file, { force: true });
    renameSync(join(root, TEMP_FILE_NAME), file);
  }
}

/** Removes the pages of phases and tasks that a replan dropped or moved. Keeps the files in results/. */
export function removeStalePages(root: string, state: RunState): void {
  const phaseIds = new Set(state.phases.map(({ id }) => id));
  for (const phase of listSubdirectories(join(root, 'phases'))) {
    const tasksDirectory = join(root, 'phases', phase, 'tasks');
    for (const id of listSubdirectories(tasksDirectory)) {
      const task = findTask(state, id);
      if ((task?.directoryPhase ?? task?.phase) !== phase)
        removePages(join(tasksDirectory, id), ['task.md', 'progress.md', 'reviews']);
    }
    if (phaseIds.has(phase)) continue;
    removePages(tasksDirectory, []);
    removePages(dirname(tasksDirectory), ['phase.md']);
  }
}

function removePages(directory: string, pageNames: string[]): void {
  for (const name of pageNames) rmSync(join(directory, name), { recursive: true, force: true });
  if (existsSync(directory) && readdirSync(directory).length === 0) rmdirSync(directory);
}
