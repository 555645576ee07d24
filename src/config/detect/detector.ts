import type { RepoFiles } from '../repo-files.ts';

export interface Commands {
  setup: string[];
  verify: string[];
}

export const NO_COMMANDS: Commands = { setup: [], verify: [] };

/** The nearest enclosing project of the same detector. */
export interface ParentProject extends Commands {
  files: RepoFiles;
  /** The path from the parent's directory to the nested one. */
  childPath: string;
}

export interface Detector {
  /** Matches the name of a file that makes its directory a project. */
  manifest: RegExp;
  /** The commands to run in the directory of `files`, without those that `parent` runs for it. */
  detect(files: RepoFiles, parent?: ParentProject): Commands | Promise<Commands>;
}

/** Creates `directory` with a .gitignore of its own, so that its contents are never committed. */
export const buildIgnoreCommand = (directory: string): string =>
  `mkdir -p ${directory} && echo '*' > ${directory}/.gitignore`;
