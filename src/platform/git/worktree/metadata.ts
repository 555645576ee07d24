import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { lstatIfExists } from '../../fs/files.ts';
import { readJsonIfExists } from '../../fs/json-file.ts';

const StringsByPath = z.record(z.string(), z.string());

/** The inputs and outputs of the last setup. */
const SetupRecord = z.object({
  ok: z.boolean(),
  commit: z.string(),
  commands: z.array(z.string()),
  /** The version of each `copy` file at the time of the setup. */
  copies: StringsByPath,
  /** The untracked files and directories that setup wrote, each with a digest of the paths inside. */
  output: z.record(z.string(), z.object({ names: z.string(), installed: z.boolean() })),
  /** The committable files that setup changed, each with a digest of its content. */
  edits: StringsByPath,
  editsSources: z.boolean(),
});
export type SetupRecord = z.infer<typeof SetupRecord>;

/** The contents of a worktree other than its commit and an agent's edits. */
const WorktreeMetadata = z.object({
  /** Includes nested submodules. `commit` is unset if it could not be fetched. */
  submodules: z.array(z.object({ path: z.string(), commit: z.string().optional() })),
  /** The version of each `copy` file in the source (`source`) and in the worktree (`here`). */
  copies: z.record(z.string(), z.object({ source: z.string(), here: z.string() })),
  setup: SetupRecord.optional(),
});
export type WorktreeMetadata = z.infer<typeof WorktreeMetadata>;

export const PRIVATE_DIRECTORY = '.codearmy';

/** Outside the worktree `dir`, so that no agent, check or `git clean` modifies it. */
export const getPrivateDir = (dir: string): string => join(dirname(dir), PRIVATE_DIRECTORY, basename(dir));

export function readWorktreeMetadata(dir: string): WorktreeMetadata {
  return readJsonIfExists(getMetadataFile(dir), WorktreeMetadata) ?? { submodules: [], copies: {} };
}

/** Skips the write and its fsync if `metadata` is unchanged, as it is for most steps. */
export async function writeWorktreeMetadata(dir: string, metadata: WorktreeMetadata): Promise<void> {
  const text = JSON.stringify(metadata);
  if (!isDeepStrictEqual(JSON.parse(text), readWorktreeMetadata(dir)))
    await writeFileAtomic(getMetadataFile(dir), text);
}

/** Call before an agent runs in `dir`. If the agent is resuming, the original timestamp is kept. */
export async function markAgentStart(dir: string): Promise<void> {
  if (getAgentStartTime(dir) === undefined) await waitForFileClockTick(getAgentStartFile(dir));
}

/** The start time, by the file system's clock, of the agent whose files may be in `dir`. */
export const getAgentStartTime = (dir: string): number | undefined => lstatIfExists(getAgentStartFile(dir))?.mtimeMs;

export const clearAgentStart = (dir: string): void => rmSync(getAgentStartFile(dir), { force: true });

/**
 * Returns a timestamp that is later than the mtime of every existing file, and not later than that of any future write.
 * It waits because file system clocks are coarse.
 */
export async function waitForFileClockTick(file: string): Promise<number> {
  mkdirSync(dirname(file), { recursive: true });
  const touchFile = () => {
    writeFileSync(file, '.', { flag: 'a' });
    return statSync(file).mtimeMs;
  };
  const first = touchFile();
  while (touchFile() === first) await sleep(1);
  return statSync(file).mtimeMs;
}

const getMetadataFile = (dir: string) => join(getPrivateDir(dir), 'ledger.json');
const getAgentStartFile = (dir: string) => join(getPrivateDir(dir), 'agent-start');
