import { posix } from 'node:path';

/** The files under one directory of a repository. */
export interface RepoFiles {
  /** The names of the directory's own entries. */
  names: string[];
  /** The relative path of each file, at any depth. */
  paths: string[];
  read(path: string): Promise<string>;
}

/** Calls `readFile` at most once for each path. */
export function createRepoFiles(paths: string[], readFile: RepoFiles['read']): RepoFiles {
  const textByPath = new Map<string, Promise<string>>();
  return {
    names: [...new Set(paths.map((path) => path.replace(/\/.*/s, '')))],
    paths,
    read(path) {
      const text = textByPath.get(path) ?? readFile(path);
      textByPath.set(path, text);
      return text;
    },
  };
}

/** The part of `files` under `directory`, which is `.` for all of it. */
export function selectDirectory(files: RepoFiles, directory: string): RepoFiles {
  if (directory === '.') return files;
  const paths = files.paths.filter((path) => path.startsWith(`${directory}/`));
  return createRepoFiles(
    paths.map((path) => path.slice(directory.length + 1)),
    (path) => files.read(posix.join(directory, path)),
  );
}

/** Empty when the directory has no such file. */
export const readFileIfExists = async (files: RepoFiles, path: string): Promise<string> =>
  files.paths.includes(path) ? files.read(path) : '';

/** Both paths are relative to the repository's root, which is `.`. */
export const containsDirectory = (outer: string, inner: string): boolean =>
  outer === '.' || inner === outer || inner.startsWith(`${outer}/`);
