import type { RepoSpec } from '../../engine/spec.ts';
import type { Env } from '../process/spawn.ts';

/** A run's bare clone of a repository. `env` is the user's shell environment. */
export interface Clone {
  dir: string;
  repo: RepoSpec;
  env: Env;
  /** The value of `commit.sign`. If unset, git's configuration decides. */
  sign?: boolean;
}
