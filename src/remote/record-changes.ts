import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { findTask } from '../engine/selectors.ts';
import { listStepTaskIds } from '../engine/steps.ts';
import { lstatIfExists } from '../platform/fs/files.ts';
import { getTaskDirectory } from '../runtime/reports/layout.ts';
import type { RunRecord } from '../store/run-record.ts';
import type { Contents } from './transfer-commit.ts';

/** How much of a record has been sent. */
interface SentState {
  seq: number;
  eventBytes: number;
  versions: Map<string, string>;
  /** The time of the last scan of all files, and the run's state at that time. */
  fullScan?: { at: number; seq: number; controlCount: number; inFlight: Set<string> };
}

export const INITIAL_SENT_STATE: SentState = { seq: 0, eventBytes: 0, versions: new Map() };

/** Between full scans, only changes in the directory of a task with no recent step are missed. */
const FULL_SCAN_INTERVAL_MS = 60_000;
/** Matches the directories whose entry count grows with the run. */
const GROWING_DIRECTORY = /^(steps|phases\/[^/]+\/tasks)$/;
const GROWING_DIRECTORY_ENTRY = /^(steps|phases\/[^/]+\/tasks)\/[^/]+/;
const EXCLUDED_NAMES = new Set(['.git', 'events.jsonl', 'run.json']);

/** Lists the changes since `previous`. Events are sent in chunks named by byte offset, so none is stored twice. */
export async function collectRecordChanges(
  record: RunRecord,
  previous: SentState,
): Promise<{ contents: Contents; sent: SentState }> {
  const { paths } = record;
  // Events first: a report is on disk before the event that names it.
  const newBytes = await buffer(createReadStream(paths.events, { start: previous.eventBytes }));
  const lines = newBytes.subarray(0, newBytes.lastIndexOf('\n') + 1);
  const seq = Number([...lines.toString().matchAll(/^\{"seq":(\d+)/gm)].at(-1)?.[1] ?? previous.seq);
  const contents: Contents = new Map(lines.length > 0 ? [[`events/${previous.eventBytes}`, { text: lines }]] : []);

  const { state } = record;
  let { fullScan } = previous;
  const isRecent =
    fullScan?.controlCount === state.controls.length && performance.now() - fullScan.at < FULL_SCAN_INTERVAL_MS;
  const scannedPaths = fullScan && isRecent ? listPathsTouchedSince(record, fullScan) : undefined;
  if (!scannedPaths) {
    const inFlight = new Set(Object.keys(state.inFlight));
    fullScan = { at: performance.now(), seq: state.seq, controlCount: state.controls.length, inFlight };
  }

  const versions = readFileVersions(paths.record, scannedPaths);
  for (const [name, version] of versions) {
    if (version !== previous.versions.get(name)) contents.set(`record/${name}`, { file: join(paths.record, name) });
  }
  for (const [name, version] of previous.versions) {
    if (versions.has(name)) continue;
    const entry = GROWING_DIRECTORY_ENTRY.exec(name)?.[0];
    if (scannedPaths && entry && !scannedPaths.has(entry)) versions.set(name, version);
    else contents.set(`record/${name}`, null);
  }
  return { contents, sent: { seq, eventBytes: previous.eventBytes + lines.length, versions, fullScan } };
}

/** The reports and task directories that steps may have written since `fullScan`, or that remote steps read. */
function listPathsTouchedSince(record: RunRecord, fullScan: NonNullable<SentState['fullScan']>): Set<string> {
  const { state, history } = record;
  const touched = new Set<string>();
  for (const { step, seq, outcome } of history.steps.values()) {
    if (seq <= fullScan.seq && !fullScan.inFlight.has(step.key)) continue;
    touched.add(`steps/${step.key}.json`);
    const remoteTask = step.host && !outcome ? findTask(state, step.task) : undefined;
    const dependencyIds = remoteTask ? record.getPlanTask(remoteTask).depends_on : [];
    const ids = [...listStepTaskIds(step), step.job?.task, ...dependencyIds];
    for (const task of ids.flatMap((id) => findTask(state, id) ?? [])) touched.add(getTaskDirectory(task));
  }
  return touched;
}

/** Covers regular files only: a symlink could point at a file that the sandbox hides from agents. */
function readFileVersions(root: string, scannedPaths: Set<string> | undefined): Map<string, string> {
  const versions = new Map<string, string>();
  const scanPath = (name: string): void => {
    const stats = lstatIfExists(join(root, name));
    if (stats?.isFile()) versions.set(name, `${stats.size} ${stats.ctimeMs}`);
    if (!stats?.isDirectory() || (scannedPaths && GROWING_DIRECTORY.test(name))) return;
    for (const childName of readdirSync(join(root, name))) scanPath(`${name}/${childName}`);
  };
  for (const name of [...readdirSync(root), ...(scannedPaths ?? [])]) if (!EXCLUDED_NAMES.has(name)) scanPath(name);
  return versions;
}
