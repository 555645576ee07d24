import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRepoFiles, type RepoFiles } from '../../config/repo-files.ts';
import { InputError } from '../../lib/errors.ts';
import { createClone } from '../../platform/git/clone.ts';
import { type Source as Inspected, inspectSource, listFilesAt, readFileAt } from '../../platform/git/source.ts';
import type { Env } from '../../platform/process/spawn.ts';

export interface Source extends Inspected {
  /** The files of the base commit. */
  listFiles(): Promise<RepoFiles>;
  /** The temporary clone of a URL, which becomes the run's clone. */
  stagedClone?: string;
}

/** Inspects each of the user's repositories once. `dispose` removes the temporary clones. */
export class SourceCache {
  readonly #env: Env;
  readonly #resolvePath: (path: string) => string;
  readonly #cache = new Map<string, Promise<Source>>();
  #stagingDirectory: string | undefined;

  constructor(env: Env, resolvePath = (path: string) => path) {
    this.#resolvePath = resolvePath;
    this.#env = env;
  }

  open(location: string, base: string | undefined): Promise<Source> {
    const key = JSON.stringify([location, base]);
    const source = this.#cache.get(key) ?? this.#inspect(location, base);
    this.#cache.set(key, source);
    return source;
  }

  dispose(): void {
    if (this.#stagingDirectory) rmSync(this.#stagingDirectory, { recursive: true, force: true });
  }

  async #inspect(location: string, base: string | undefined): Promise<Source> {
    if (/^https?:\/\/[^/]*@/i.test(location)) {
      throw new InputError(
        "Leave the login out of the repository's URL, which goes into the record. Use a git credential helper.",
      );
    }
    const path = this.#resolvePath(location);
    const inspected = await inspectSource(
      /^[^/]+:/.test(location) && !existsSync(path) ? location : path,
      base,
      this.#env,
    );
    const { source, isUrl, baseCommit } = inspected;
    if (isUrl) this.#stagingDirectory ??= mkdtempSync(join(tmpdir(), 'codearmy-'));
    const staged = isUrl ? join(mkdtempSync(`${this.#stagingDirectory}/`), 'clone.git') : undefined;
    const clone = {
      dir: staged ?? source,
      env: this.#env,
      repo: { ...inspected, branch: '', setup: [], verify: [], copy: [] },
    };
    if (staged) await createClone(clone);
    const readFile = async (name: string) => (await readFileAt(clone, baseCommit, name)) ?? '';
    return {
      ...inspected,
      stagedClone: staged,
      listFiles: async () => createRepoFiles(await listFilesAt(clone, baseCommit, true), readFile),
    };
  }
}
