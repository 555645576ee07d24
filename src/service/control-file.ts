import { appendFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { enqueueControl } from '../app/enqueue-control.ts';
import { parseControlFile } from '../config/control-file.ts';
import { readText } from '../config/text-file.ts';
import { InputError } from '../lib/errors.ts';
import type { RunRecord } from '../store/run-record.ts';

/** An editor may still be writing. */
const DEBOUNCE_MS = 300;

/** Enqueues a run's `control.md` as a control. An invalid file is renamed, with the error appended. */
export async function collectControlFile(record: RunRecord): Promise<void> {
  const file = record.paths.controlFile;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.size || Math.abs(Date.now() - stats.mtimeMs) < DEBOUNCE_MS) return;
  try {
    // The id comes from the file, so a crash before it is removed does not apply it twice.
    const id = `file-${stats.ino}-${stats.ctimeMs}`;
    await enqueueControl(record, {
      ...parseControlFile(readText(file, 1)),
      id,
      by: userInfo().username,
      via: 'control.md',
    });
    rmSync(file);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const rejectedFile = record.paths.rejectedControlFile();
    renameSync(file, rejectedFile);
    appendFileSync(rejectedFile, `\n\n# Not applied\n\n${error.message}\n`);
  }
}
