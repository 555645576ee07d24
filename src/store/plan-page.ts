// plan.md is generated, but people edit it. A copy of the generated text shows whether they have.
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listDirectory, readTextIfExists } from '../platform/fs/files.ts';
import type { RunPaths } from '../platform/home/paths.ts';

export const PLAN_PAGE = 'plan.md';
const ARCHIVE_PREFIX = 'plan.edited-';

export const getPlanPageFile = ({ record }: RunPaths): string => join(record, PLAN_PAGE);
const getGeneratedCopyFile = ({ runtime }: RunPaths): string => join(runtime, PLAN_PAGE);

export function isPlanPageEdited(paths: RunPaths): boolean {
  const text = readTextIfExists(getPlanPageFile(paths));
  const generatedText = readTextIfExists(getGeneratedCopyFile(paths));
  // The page is read again, because the service may have replaced both files between the two reads.
  return Boolean(text && generatedText && text !== generatedText) && text === readTextIfExists(getPlanPageFile(paths));
}

/** Renames an edited page, and restores the generated one. Returns the new path, or undefined if there was no edit. */
export function archivePlanPageEdit(paths: RunPaths): string | undefined {
  if (!isPlanPageEdited(paths)) return undefined;
  const archiveFile = join(paths.record, `${ARCHIVE_PREFIX}${Date.now()}.md`);
  renameSync(getPlanPageFile(paths), archiveFile);
  writeFileSync(getPlanPageFile(paths), readTextIfExists(getGeneratedCopyFile(paths)) ?? '');
  return archiveFile;
}

/**
 * Calls `write` with the text of `render`, which gets the names of the archived edits. An edited page stays in place
 * until that text changes, and is then archived.
 */
export function updatePlanPage(
  paths: RunPaths,
  render: (archiveNames: string[]) => string,
  write: (text: string) => void,
): void {
  const renderPage = () => render(listDirectory(paths.record).filter((name) => name.startsWith(ARCHIVE_PREFIX)));
  const isCurrent = renderPage() === readTextIfExists(getGeneratedCopyFile(paths));
  if (isCurrent && existsSync(getPlanPageFile(paths))) return;
  archivePlanPageEdit(paths);
  const text = renderPage();
  // In this order, a crash leaves no page that differs from the copy.
  if (readTextIfExists(getPlanPageFile(paths)) !== text) rmSync(getPlanPageFile(paths), { force: true });
  if (existsSync(paths.runtime)) writeFileSync(getGeneratedCopyFile(paths), text);
  write(text);
}
