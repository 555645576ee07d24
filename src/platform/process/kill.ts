import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { SingleFlight } from '../../lib/single-flight.ts';
import type { RunPaths } from '../home/paths.ts';
import { listVariableValues } from './environ.ts';
import { exec } from './exec.ts';
import type { Env } from './spawn.ts';

/** Every process of a step inherits this variable, so it can be found even after it has left its group and parent. */
export const TAG_VARIABLE = 'CODEARMY_STEP';
const GRACE_MS = 3000;
const KILL_TIMEOUT_MS = 15_000;

/** Without `key`, the tag is a prefix that matches every step of the run. */
export const getProcessTag = (paths: Pick<RunPaths, 'runtime'>, key?: string): string =>
  `${computeDigest(paths.runtime)}-${key ? computeDigest(key) : ''}`;

/** The tag of a step's git commands. `getProcessTag` does not match it, so they are killed only if they hang. */
export const getGitTag = (paths: RunPaths, key: string): string => `git-${getProcessTag(paths, key)}`;

const pendingKills = new SingleFlight<void>();

/**
 * Kills the processes that have `tag`, and their descendants: SIGTERM, then SIGKILL after `GRACE_MS`. If a cached
 * scan that is newer than `lastSpawnAt` has no such process, the processes are not scanned again.
 */
export function killTaggedProcesses(tag: string, lastSpawnAt = Infinity): Promise<void> {
  return pendingKills.run(tag, async () => {
    if (await mayHaveProcesses(tag, lastSpawnAt)) await killProcessTrees([], tag);
  });
}

let latestTagScan: { at: number; tags?: string[] } = { at: 0 };

async function mayHaveProcesses(tag: string, lastSpawnAt: number): Promise<boolean> {
  if (latestTagScan.at <= lastSpawnAt) latestTagScan = { at: Date.now(), tags: listVariableValues(TAG_VARIABLE) };
  if (latestTagScan.tags) return latestTagScan.tags.some((value) => value.startsWith(tag));
  const cachedTable = latestSnapshot.at > lastSpawnAt ? await latestSnapshot.table.catch(() => undefined) : undefined;
  return !cachedTable || findProcessTree(cachedTable, tag, new Set()).length > 0;
}

/** Kills `rootPids`, the processes that have `tag`, and their descendants. */
export async function killProcessTrees(rootPids: number[], tag?: string): Promise<void> {
  const startedAt = Date.now();
  const signalledPids = new Set<number>();
  // A process in uninterruptible sleep cannot be killed, and must not block the run indefinitely.
  while (Date.now() - startedAt < KILL_TIMEOUT_MS) {
    const pids = findProcessTree(await listProcesses(), tag, new Set([...rootPids, ...signalledPids]));
    if (pids.length === 0) return;
    for (const pid of pids) {
      if (Date.now() - startedAt > GRACE_MS) sendSignal(pid, 'SIGKILL');
      else if (!signalledPids.has(pid)) sendSignal(pid, 'SIGTERM');
      signalledPids.add(pid);
    }
    await sleep(50);
  }
}

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Question marks if it has no controlling terminal. */
  terminal: string;
  commandAndEnv: string;
}

function findProcessTree(table: ProcessRow[], tag: string | undefined, rootPids: Set<number>): number[] {
  const pids = new Set(
    table
      .filter((row) => rootPids.has(row.pid) || (tag && row.commandAndEnv.includes(`${TAG_VARIABLE}=${tag}`)))
      .map(({ pid }) => pid),
  );
  for (const pid of pids) {
    for (const row of table) if (row.parent === pid || row.group === pid) pids.add(row.pid);
  }
  pids.delete(process.pid);
  // Parents first: a supervisor must receive the signal before its program handles it and exits normally.
  const rows = table.filter(({ pid }) => pids.has(pid));
  return rows.sort((a, b) => Number(pids.has(a.parent)) - Number(pids.has(b.parent))).map(({ pid }) => pid);
}

let nextTable: Promise<ProcessRow[]> | undefined;
let latestSnapshot = { at: 0, table: Promise.resolve<ProcessRow[]>([]) };

/** One `ps` runs at a time. Concurrent callers share the next invocation, which starts after their call. */
export function listProcesses(): Promise<ProcessRow[]> {
  nextTable ??= latestSnapshot.table
    .catch(() => {})
    .then(async () => {
      latestSnapshot = { at: Date.now(), table: nextTable ?? latestSnapshot.table };
      nextTable = undefined;
      // One `-o` for each column, since a BSD ps may take the rest of an argument for the first column's header.
      const columns = ['pid', 'ppid', 'pgid', 'tty', 'stat', 'command'].flatMap((name) => ['-o', `${name}=`]);
      const command = ['ps', 'axeww', ...columns];
      const { code, stdout, stderr } = await exec({ command, cwd: '/', env: process.env as Env });
      if (code !== 0) throw new Error(`ps failed: ${stderr}`);
      const rows = [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\S+) +([^Z ].*)$/gm)];
      return rows.map(([, pid, parent, group, terminal = '', commandAndEnv = '']) => ({
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        terminal,
        commandAndEnv,
      }));
    });
  return nextTable;
}

function sendSignal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // The process has already exited.
  }
}

const computeDigest = (text: string): string => hash('sha256', text).slice(0, 16);
