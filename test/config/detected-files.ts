import { detectCommands } from '../../src/config/detect/index.ts';
import { createRepoFiles } from '../../src/config/repo-files.ts';

/** Detects the commands of a repository with `files`, on a machine that has every program but `missingPrograms`. */
export const detectFromFiles = (files: Record<string, string>, missingPrograms: string[] = []) =>
  detectCommands(
    createRepoFiles(Object.keys(files), async (path) => files[path] ?? ''),
    async (program) => !missingPrograms.includes(program),
  );

export const createManifest = (scripts: object, fields = {}) => JSON.stringify({ scripts, ...fields });
