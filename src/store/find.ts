import { existsSync } from 'node:fs';
import { InputError } from '../lib/errors.ts';
import { getModifiedTime, listDirectory, readFileTail } from '../platform/fs/files.ts';
import { getRunPaths, type HomePaths, type RunPaths } from '../platform/home/paths.ts';

/** Ignores directories that other tools keep in the home. */
export const listRuns = (home: HomePaths): string[] =>
  listDirectory(home.root).filter((id) => [getRunPaths(home, id).spec, getRunPaths(home, id).events].every(existsSync));

/** Runs whose record the user has removed, and whose clones and logs still exist. */
export const listDeletedRuns = (home: HomePaths): string[] =>
  listDirectory(home.runtimes).filter((id) => !id.startsWith('.') && wasDeleted(getRunPaths(home, id)));

/** A run that is being created has no events either, but it has a record directory and has run no step. */
export const wasDeleted = (paths: RunPaths): boolean =>
  !existsSync(paths.events) && (!existsSync(paths.record) || existsSync(paths.step('')));

/** The run does not exist in this home. It may exist on another host. */
export class UnknownRunError extends InputError {
  readonly input: string | undefined;

  constructor(message: string, input: string | undefined) {
    super(message, 'run_not_found');
    this.input = input;
  }
}

/** For a run that has been read before. Unlike `wasDeleted`, it is unaffected by files written after the deletion. */
export const isRecordMissing = (paths: RunPaths): boolean => !existsSync(paths.events);

/** Resolves `input`, an id or a unique prefix. Without `input`, returns the most recently active run. */
export function resolveRun(home: HomePaths, input?: string): string {
  const ids = listRuns(home);
  if (ids.length === 0)
    throw new UnknownRunError('There are no runs yet. Start one with: codearmy run "your goal"', input);
  if (input === undefined) return findLastActiveRun(home, ids);
  if (ids.includes(input)) return input;
  const [match, ...others] = ids.filter((id) => id.startsWith(input));
  if (!match) throw new UnknownRunError(`No run is called ${input}. See them all with: codearmy list`, input);
  if (others.length > 0) throw new InputError(`${input} could mean ${[match, ...others].slice(0, 10).join(', ')}.`);
  return match;
}

function findLastActiveRun(home: HomePaths, ids: string[]): string {
  const getActivityTime = (id: string) => getModifiedTime(getRunPaths(home, id).events);
  return ids.reduce((latest, id) => (getActivityTime(id) > getActivityTime(latest) ? id : latest));
}

/** Reads only the record's tail, as a home may hold years of runs. */
export const hasEnded = ({ events }: RunPaths): boolean =>
  /"type":"ended","result":"\w+"}\n$/.test(readFileTail(events, 200).toString());
