import { basename } from 'node:path';
import { createPathMatcher } from '../review-input.ts';

const DATA_DIRECTORY = /(^|\/)_*(fixtures?|(test)?data(sets?)?|assets|samples|media|resources|snapshots)_*(\/|$)/i;

/** A task's `files`. An entry such as `src/**` covers many paths, and names only those that it says something about. */
export class Scope {
  readonly #entries: { segments: string[]; isData: boolean; matches: (path: string) => boolean }[];

  constructor(files: string[]) {
    this.#entries = files.map((glob) => ({
      segments: glob.split('/').filter(Boolean),
      isData: DATA_DIRECTORY.test(glob),
      matches: createPathMatcher([glob]),
    }));
  }

  covers(path: string): boolean {
    return this.#entries.some(({ matches }) => matches(path));
  }

  /** True for the path itself, a pattern for its name such as `*.bin`, and a directory of data such as `fixtures/`. */
  namesFile(path: string): boolean {
    const namesBase = (pattern = '') => /[^*.]/.test(pattern) && createPathMatcher([pattern])(basename(path));
    return this.#entries.some(
      ({ segments, isData, matches }) => matches(path) && (isData || namesBase(segments.at(-1))),
    );
  }

  /** Whether an entry spells out the last segment of `directory`, and covers `path` if that is given. */
  namesDirectory(directory: string, path?: string): boolean {
    const name = basename(directory);
    return this.#entries.some(({ segments, matches }) => segments.includes(name) && (!path || matches(path)));
  }
}
