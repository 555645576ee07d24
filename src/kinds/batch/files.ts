// The files that a batch stores in its run record, in addition to the events.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { Task } from '../../engine/task.ts';
import { readJson, writeJson } from '../../platform/fs/json-file.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type BatchSpec, QueueItem } from './model/spec.ts';

export const LANDED_ITEMS_FILE = 'items.jsonl';
export const GRAVEYARD_FILE = 'graveyard.jsonl';
export const HANDOFF_FILE = 'SESSION-HANDOFF.md';

export const getBatchSpec = ({ spec }: Pick<RunRecord, 'spec'>): BatchSpec => spec.batch as BatchSpec;

export const getStopSignalPath = ({ file }: BatchSpec): string => join(dirname(file), 'STOP_SIGNAL');

const getRoundItemsPath = ({ paths }: RunRecord, round: string): string =>
  join(paths.record, 'phases', round, 'items.json');

/** Saves a copy of `items`, so that later edits to the queue files do not affect `round`. */
export const saveRoundItems = (record: RunRecord, round: string, items: QueueItem[]): Promise<void> =>
  writeJson(getRoundItemsPath(record, round), items);

const roundItemsCache = new WeakMap<RunRecord, { round: string; items: QueueItem[] }>();

export function readQueueItem(record: RunRecord, { id, phase: round }: Task): QueueItem {
  if (roundItemsCache.get(record)?.round !== round)
    roundItemsCache.set(record, { round, items: readJson(getRoundItemsPath(record, round), z.array(QueueItem)) });
  const item = roundItemsCache.get(record)?.items.find(({ slug }) => slug === id);
  if (!item) throw new Error(`${getRoundItemsPath(record, round)} has no item ${id}`);
  return item;
}

/** Writes `item.json` and returns the variables. Fields reach programs only this way, never in a command line. */
export function prepareItemVariables(record: RunRecord, task: Task): Env {
  const { output, fields } = readQueueItem(record, task);
  const file = join(record.paths.task(task), 'item.json');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(fields)}\n`);
  return { CODEARMY_OUTPUT: output, CODEARMY_ITEM: file };
}

/** Atomically appends the `entries` that the file `name` does not contain yet. */
export async function appendEntries({ paths }: RunRecord, name: string, entries: object[]): Promise<void> {
  if (entries.length === 0) return;
  const { default: writeFileAtomic } = await import('write-file-atomic');
  const file = join(paths.record, name);
  const existing = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  const lines = entries.map((entry) => JSON.stringify(entry));
  // The append is atomic, so only a retry finds the first line present.
  const newLines = existing.includes(lines[0] ?? '') ? lines.filter((line) => !existing.includes(line)) : lines;
  const separator = existing.length === 0 || existing.at(-1) === 10 ? '' : '\n';
  await writeFileAtomic(
    file,
    Buffer.concat([existing, Buffer.from(separator + newLines.map((line) => `${line}\n`).join(''))]),
  );
}
