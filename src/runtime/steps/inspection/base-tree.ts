import { type GitOptions, getStdoutOrThrow, splitNulSeparated, tryGit } from '../../../platform/git/git.ts';

export interface TrackedFile {
  path: string;
  size: number;
  isLink: boolean;
}

/** What the repository holds without the change. It is read only once a rule has a hit, which few changes cause. */
export class BaseTree {
  readonly #directory: string;
  readonly #options: GitOptions;
  readonly #commits: string[];
  #files: Promise<TrackedFile[]> | undefined;
  readonly #searches = new Map<string, Promise<boolean>>();

  constructor(directory: string, options: GitOptions, commits: string[]) {
    this.#directory = directory;
    this.#options = options;
    this.#commits = commits;
  }

  listFiles(): Promise<TrackedFile[]> {
    const listCommit = async (commit: string) => {
      const { stdout } = await tryGit(this.#directory, ['ls-tree', '-r', '-z', '-l', commit], this.#options);
      return splitNulSeparated(stdout).map((entry) => {
        const [, mode, size, path = ''] = /^(\d+) \w+ \w+ +(\S+)\t(.*)$/s.exec(entry) ?? [];
        return { path, size: Number(size) || 0, isLink: mode === '120000' };
      });
    };
    this.#files ??= Promise.all(this.#commits.map(listCommit)).then((lists) => lists.flat());
    return this.#files;
  }

  /** Whether `text` is in the content or the name of a file. */
  containsText(text: string): Promise<boolean> {
    const search = async () =>
      (await grepCommits(this.#directory, this.#options, this.#commits, { texts: [text] })).length > 0 ||
      (await this.listFiles()).some(({ path }) => path.includes(text));
    const result = this.#searches.get(text) ?? search();
    this.#searches.set(text, result);
    return result;
  }
}

/**
 * The paths in `commits` that contain one of `texts`, binary files included. `git grep` matches single lines: one text
 * must match with all of its lines, while several match with any. The texts go to stdin, where `ps` cannot show them.
 */
export async function grepCommits(
  directory: string,
  options: GitOptions,
  commits: string[],
  { texts, paths = [] }: { texts: string[]; paths?: string[] },
): Promise<string[]> {
  const input = texts.flatMap((text) => text.split(/\r?\n/).filter((line) => line.trim())).join('\n');
  const flags = ['-l', '-z', '--fixed-strings', '-f', '-', ...(texts.length === 1 ? ['--all-match'] : [])];
  const args = ['--literal-pathspecs', 'grep', ...flags, ...commits, '--', ...paths];
  const exited = await tryGit(directory, args, { ...options, input });
  return exited.code === 1
    ? []
    : splitNulSeparated(getStdoutOrThrow(exited)).map((entry) => entry.slice(entry.indexOf(':') + 1));
}
