import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getModifiedTime, listSubdirectories, readTextIfExists } from '../fs/files.ts';
import type { RunPaths } from '../home/paths.ts';

/** The files in the directory of one supervised process. */
export const getProcessFiles = (dir: string) => ({
  stdin: join(dir, 'stdin'),
  stdout: join(dir, 'stdout'),
  stderr: join(dir, 'stderr'),
  /** The text of a shell command. Absent for an agent. */
  command: join(dir, 'command'),
  /** The supervisor's pid. It is created exclusively, and only its creator runs the program. */
  claim: join(dir, 'claim'),
  exit: join(dir, 'exit'),
  timedOut: join(dir, 'timed-out'),
});

/** Once this file exists, the step starts no more processes. */
export const getStopFile = (stepDir: string): string => join(stepDir, 'stop');

/** The processes that step `key` has started, oldest first. */
export function listStepProcesses(paths: RunPaths, key: string): { dir: string; command?: string }[] {
  const stepDir = paths.step(key);
  const getStartTime = (dir: string) => getModifiedTime(getProcessFiles(dir).claim);
  return listSubdirectories(stepDir)
    .map((name) => join(stepDir, name))
    .filter((dir) => existsSync(getProcessFiles(dir).stdout))
    .sort((a, b) => getStartTime(a) - getStartTime(b))
    .map((dir) => ({ dir, command: readTextIfExists(getProcessFiles(dir).command) }));
}
