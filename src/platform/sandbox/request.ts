import type { Env } from '../process/spawn.ts';

/** For nested paths, the innermost rule applies. Paths that do not exist are ignored. */
export interface SandboxRequest {
  command: string[];
  /** A wrapper that starts `command` from inside the sandbox. */
  prefix?: string[];
  cwd: string;
  env: Env;
  /** Writable, in addition to the temp directories and the tool caches. */
  write: string[];
  /** Read-only even inside a writable path. A path of `getCredentialPaths` that is listed here is not hidden. */
  readOnly: string[];
  /** Writes succeed and are discarded. Without overlay support, they fail. */
  discard: string[];
  /** Unreadable, in addition to the user's credential stores. */
  hide: string[];
  /** Readable even inside a temp directory, and read-only even inside a cache. */
  visible: string[];
  substitutions?: Substitution[];
  /** Linux only: shows each `source` directory, writable, at its `target`. */
  mounts?: { source: string; target: string }[];
}

/** Shows `directory` with the entries of `source` in place of its own. On macOS, those entries are unreadable. */
export interface Substitution {
  /** A real path. */
  directory: string;
  source: string;
  /** Relative paths. On Linux, an entry that is in neither list is absent. */
  replaced: string[];
  preserved: string[];
}

export interface SandboxedCommand {
  command: string[];
  env: Env;
}
