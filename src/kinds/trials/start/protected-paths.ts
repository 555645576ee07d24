import { normalize } from 'node:path';
import { formatTruncatedList } from '../../../lib/text.ts';
import { createPathMatcher } from '../../../runtime/steps/review-input.ts';

/** Such a directory contains a benchmark's helpers and data. Any other may contain the code under test. */
const BENCHMARK_DIRECTORY = /^(.*?\/)??bench(es|marks?)?(?=\/|$)/i;

/** A script that `measure` runs also references the code under test, so only files with such a name are protected. */
const BENCHMARK_FILE = /(bench|measure|perf)[^/]*$/i;

/**
 * Returns the benchmark paths among the base's `files`, and warnings about unprotected files. `scripts` are the package
 * scripts, make targets and script files that `measure` runs.
 */
export function resolveProtectedPaths(
  measure: string,
  configuredPaths: string[] | undefined,
  files: string[],
  scripts: string[] = [],
) {
  const [measureWords, scriptWords] = [splitPathWords(measure), splitPathWords(scripts.join('\n'))];
  const words = [...measureWords, ...scriptWords];
  const candidates = new Set([...measureWords, ...scriptWords.filter((word) => BENCHMARK_FILE.test(word))]);
  const referencedFiles = files.filter((file) => candidates.has(file));
  // `python -m bench.run` and `cd bench` also reference the directory.
  const directories = words
    .flatMap((word) => BENCHMARK_DIRECTORY.exec(word.replaceAll('.', '/'))?.[0] ?? [])
    .filter((directory) => files.some((file) => file.startsWith(`${directory}/`)));
  const paths = configuredPaths ?? [
    ...new Set([...directories, ...referencedFiles.filter((file) => !createPathMatcher(directories)(file))]),
  ];

  const unmatchedPaths = paths.filter((path) => !files.some(createPathMatcher([path])));
  const unprotectedFiles = referencedFiles.filter((file) => !createPathMatcher(paths)(file));
  const notes = [
    unmatchedPaths.length > 0 && `"protected" names what the base does not have: ${formatPathList(unmatchedPaths)}.`,
    unmatchedPaths.length === paths.length && UNPROTECTED_WARNING,
    unprotectedFiles.length > 0 &&
      `A trial may change ${formatPathList(unprotectedFiles)}, which "measure" names and "protected" does not.`,
    !configuredPaths &&
      paths.length > 0 &&
      `Of the measuring files, "protected" defaults to ${formatPathList(paths)}. List them all if it loads other helpers or data.`,
  ];
  return { paths, notes: notes.flatMap((note) => note || []) };
}

const splitPathWords = (text: string): string[] => [
  ...new Set(text.match(/[\p{L}\p{N}_./@+-]+/gu)?.map((word) => normalize(word))),
];

const UNPROTECTED_WARNING =
  'Nothing keeps a trial from changing how it is measured. List the measuring files under "protected".';

const formatPathList = (paths: string[]): string =>
  formatTruncatedList(paths, 5, String, (count) => `${count} more`).join(', ');
