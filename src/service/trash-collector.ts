import type { HomePaths } from '../platform/home/paths.ts';
import { deleteTrashEntry, listTrashEntries } from '../platform/home/trash.ts';
import { createErrorHandler } from '../platform/process/logger.ts';

/** Returns a function that deletes the new trash entries of `home`. One that fails is left to the next service. */
export function createTrashCollector(home: HomePaths): () => Promise<void> {
  const attemptedEntries = new Set<string>();
  return async () => {
    const deletions = listTrashEntries(home)
      .filter((entry) => !attemptedEntries.has(entry))
      .map(async (entry) => {
        attemptedEntries.add(entry);
        await deleteTrashEntry(entry).then(
          () => attemptedEntries.delete(entry),
          createErrorHandler('Cannot delete a trash entry', { entry }),
        );
      });
    await Promise.all(deletions);
  };
}
