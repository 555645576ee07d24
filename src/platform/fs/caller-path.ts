import { isAbsolute, resolve } from 'node:path';

/**
 * Resolves `path` against `caller.cwd`. If that is this process's cwd, `path` is unchanged, so messages show it as
 * typed.
 */
export const resolveCallerPath = (caller: { cwd: string }, path: string): string =>
  isAbsolute(path) || caller.cwd === process.cwd() ? path : resolve(caller.cwd, path);
