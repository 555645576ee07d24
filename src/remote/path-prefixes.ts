import type { RunPaths } from '../platform/home/paths.ts';
import type { PathPrefixes } from './snapshot-ref.ts';

export const getPathPrefixes = (paths: RunPaths): PathPrefixes => ({ steps: paths.step(''), record: paths.record });

/** Replaces another host's path prefixes, `from`, in `json` with this host's. */
export function rewritePaths(json: string, from: PathPrefixes, paths: RunPaths): string {
  const to = getPathPrefixes(paths);
  const escapePrefix = (path: string) => JSON.stringify(`${path}/`).slice(1, -1);
  const replacePrefix = (text: string, name: keyof PathPrefixes) =>
    text.replaceAll(escapePrefix(from[name]), () => escapePrefix(to[name]));
  return replacePrefix(replacePrefix(json, 'steps'), 'record');
}
