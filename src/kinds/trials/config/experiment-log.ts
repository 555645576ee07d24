// The experiment log in `experiments/`, which all trials runs on a repository share.
import { type Document, isMap, isSeq, parseDocument, YAMLSeq } from 'yaml';
import * as z from 'zod';
import { normalizeLineEndings } from '../../../config/text-file.ts';
import { convertDocument, LINEAR_PARSING } from '../../../config/yaml-value.ts';
import { getErrorMessage, InputError } from '../../../lib/errors.ts';
import { collapseWhitespace } from '../../../lib/text.ts';
import { validateExpandedSize } from '../../../lib/value-limits.ts';
import { runGit } from '../../../platform/git/git.ts';
import { readFileAt } from '../../../platform/git/source.ts';
import type { Clone } from '../../../platform/git/types.ts';
import { normalizeForComparison } from '../model/pitfalls.ts';

export const INDEX_FILE = 'experiments/index.yaml';
export const PITFALLS_FILE = 'experiments/pitfalls.md';
const MAX_MEGABYTES = 4;

/** Users edit entries too, so unknown keys are preserved. */
const ExperimentEntries = z.array(z.record(z.string(), z.unknown()));
export type ExperimentEntry = z.infer<typeof ExperimentEntries>[number];

export interface ExperimentLog {
  entries: ExperimentEntry[];
  pitfalls: string[];
}

/** Prefers a local source repository, which has branches that `clone` lacks, such as those of later runs. */
export const getBranchRepository = (clone: Clone): Clone =>
  clone.repo.isUrl ? clone : { ...clone, dir: clone.repo.source };

/** Reads the log at `commit`, and on the result branches of `clone` that are not merged into `commit`. */
export async function readExperimentLog(clone: Clone, commit: string): Promise<ExperimentLog> {
  const patterns = ['refs/heads/codearmy/', 'refs/remotes/*/codearmy/*'];
  const args = ['for-each-ref', `--no-merged=${commit}`, '--sort=committerdate', '--format=%(objectname)', ...patterns];
  const heads = (await runGit(clone.dir, args, clone)).split('\n').filter(Boolean);
  // Most branches have the same `experiments/` tree or none, so each distinct tree is read once.
  const input = heads.map((head) => `${head}:experiments ${head}\n`).join('');
  const listing = await runGit(clone.dir, ['cat-file', '--batch-check=%(objecttype) %(objectname) %(rest)'], {
    ...clone,
    input,
  });
  const distinct = new Map([...listing.matchAll(/^tree (\w+) (\w+)$/gm)].map(([, tree, head = '']) => [tree, head]));

  const logs = [parseExperimentLog(await readExperimentFiles(clone, commit))];
  for (const head of distinct.values()) {
    // An invalid log is an error only at `commit`.
    logs.push(
      await readExperimentFiles(clone, head)
        .then(parseExperimentLog)
        .catch(() => ({ entries: [], pitfalls: [] })),
    );
  }
  return {
    entries: uniqueBy(
      logs.flatMap(({ entries }) => entries),
      getEntryKey,
    ),
    pitfalls: uniqueBy(
      logs.flatMap(({ pitfalls }) => pitfalls),
      normalizeForComparison,
    ),
  };
}

/** Returns both files at `commit` with `others` and `current` merged in. Preserves comments and manual edits. */
export async function renderExperimentFiles(
  clone: Clone,
  commit: string,
  others: ExperimentLog,
  current: ExperimentLog,
): Promise<Record<string, string>> {
  const files = await readExperimentFiles(clone, commit);
  const existing = parseExperimentLog(files);
  const { document } = files;
  const list = ensureTrialList(document);
  list.flow = false;
  const indexesByKey = new Map(existing.entries.map((entry, i) => [getEntryKey(entry), i]));
  for (const entry of [
    ...others.entries.filter((candidate) => !indexesByKey.has(getEntryKey(candidate))),
    ...current.entries,
  ]) {
    const index = indexesByKey.get(getEntryKey(entry)) ?? list.items.length;
    indexesByKey.set(getEntryKey(entry), index);
    list.set(index, document.createNode(entry));
  }

  const added = uniqueBy([...existing.pitfalls, ...others.pitfalls, ...current.pitfalls], normalizeForComparison).slice(
    existing.pitfalls.length,
  );
  const existingText = files.pitfalls.trimEnd() || PITFALLS_HEADER;
  const pitfalls = [
    existing.pitfalls.length > 0 ? existingText : `${existingText}\n`,
    ...added.map((text) => `- ${text}`),
  ];
  return { [INDEX_FILE]: document.toString({ lineWidth: 0 }), [PITFALLS_FILE]: `${pitfalls.join('\n').trimEnd()}\n` };
}

const LIST_KEYS = ['trials', 'experiments'];
const INDEX_HEADER = '# Every trial that codearmy has run on this repository.\ntrials: []';
const PITFALLS_HEADER =
  '# Pitfalls\n\nOne to a list item: the idea, a dash, and what went wrong. Remove one to allow it again.';

/** Returns the trial list of `document`, and creates it if it is missing. */
function ensureTrialList(document: Document): YAMLSeq {
  const existingList = [document.contents, ...LIST_KEYS.map((key) => document.get(key))].find(isSeq);
  const list = existingList ?? new YAMLSeq();
  if (!isMap(document.contents) && !existingList) document.contents = document.createNode({});
  if (!existingList) document.set(LIST_KEYS.find((key) => document.has(key)) ?? 'trials', list);
  return list;
}

async function readExperimentFiles(clone: Clone, commit: string) {
  const [index = '', pitfalls = ''] = await Promise.all(
    [INDEX_FILE, PITFALLS_FILE].map((path) => readFileAt(clone, commit, path)),
  );
  if (Math.max(index.length, pitfalls.length) > MAX_MEGABYTES * 2 ** 20)
    throw new InputError(
      `${INDEX_FILE} and ${PITFALLS_FILE} may each hold ${MAX_MEGABYTES} MB. Move old entries elsewhere.`,
    );
  const text = normalizeLineEndings(index);
  const document: Document = parseDocument(text.trim() ? text : INDEX_HEADER, LINEAR_PARSING);
  return { document, pitfalls: normalizeLineEndings(pitfalls) };
}

function parseExperimentLog({ document, pitfalls }: { document: Document; pitfalls: string }): ExperimentLog {
  const [error] = document.errors;
  if (error)
    throw new InputError(
      `${INDEX_FILE}:${error.linePos?.[0].line}: ${error.message.split(' at line')[0]}. Fix it, and commit.`,
    );
  const value = convertIndex(document);
  const key = LIST_KEYS.find((candidate) => Object.hasOwn(Object(value), candidate));
  const { data: entries } = ExperimentEntries.safeParse((key ? value?.[key] : value) ?? []);
  if (!entries)
    throw new InputError(`${INDEX_FILE} must hold a list of maps under "trials:". Fix or move it, and commit.`);
  const items = [...pitfalls.matchAll(/^(?:[-*+]|\d+[.)])[ \t]+(\S.*(?:\n[ \t]+\S.*)*)/gm)];
  return {
    entries,
    pitfalls: uniqueBy(
      items.map(([, text = '']) => collapseWhitespace(text)),
      normalizeForComparison,
    ),
  };
}

function convertIndex(document: Document) {
  try {
    const value = convertDocument(document);
    const error = validateExpandedSize(value, MAX_MEGABYTES);
    if (error) throw new Error(error);
    return value as Record<string, unknown> | null;
  } catch (error) {
    throw new InputError(`${INDEX_FILE}: ${getErrorMessage(error)}. Fix it, and commit.`);
  }
}

/** Includes `started`, because a run id can be reused. */
const getEntryKey = (entry: ExperimentEntry): string =>
  JSON.stringify(entry.run && entry.trial ? [entry.run, entry.started, entry.trial] : entry);

function uniqueBy<T>(items: T[], key: (item: T) => string): T[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(key(item)) && seen.add(key(item)));
}
