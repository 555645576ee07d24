import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { getRepo } from '../../engine/selectors.ts';
import { InputError } from '../../lib/errors.ts';
import { commitHashSchema } from '../../lib/schema-fields.ts';
import { readPatch } from '../../platform/git/diff.ts';
import { listFileDiffs, readSmallFile } from '../../platform/git/file-diffs.ts';
import { assertNotCleaned, getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { getTaskRanges, RepositoryPath } from './get-diff.ts';
import { requireTask } from './get-task-details.ts';
import { openCachedRun } from './record-cache.ts';

const MAX_PATCH_BYTES = 500_000;
const MAX_SOURCE_BYTES = 100_000;
const CONTEXT_LINE_COUNTS = { hunks: 3, file: MAX_PATCH_BYTES };

export const ListChangedFilesInput = z.object({
  id: z.string(),
  task: z.string().optional(),
  repo: z.string().optional().describe("Default: the task's repository, or the first"),
  since: commitHashSchema.optional().describe('Compare with this commit instead of the base'),
});

/** The files that the result changes in one repository, or that `task` changes. */
export async function listChangedFiles({ home, env }: CallerContext, input: z.input<typeof ListChangedFilesInput>) {
  const options = parseInput(ListChangedFilesInput, input);
  const record = openCachedRun(home, options.id);
  const task = options.task === undefined ? undefined : requireTask(record, options.task);
  const repo = task?.repo ?? options.repo ?? record.spec.repos[0].name;
  const clone = openClone(record, repo, env);
  const { base, tip } = getRepo(record.state, repo);
  const range = task ? (getTaskRanges(record, task)[0] ?? { from: tip, to: tip }) : { from: base, to: tip };
  const from = options.since ?? range.from;
  return { repo, from, to: range.to, files: await listFileDiffs(clone, from, range.to) };
}

export const GetFilePatchInput = z.object({
  id: z.string(),
  repo: z.string(),
  from: commitHashSchema,
  to: commitHashSchema,
  path: RepositoryPath,
  oldPath: RepositoryPath.optional(),
  context: z.enum(['hunks', 'file']).default('hunks'),
});

/** `oldSource` lets a highlighter see the code between the hunks. */
export async function getFilePatch({ home, env }: CallerContext, input: z.input<typeof GetFilePatchInput>) {
  const { id, repo, from, to, path, oldPath = path, context } = parseInput(GetFilePatchInput, input);
  const paths = [oldPath, path].map((name) => `:(literal)${name}`);
  const options = { paths, contextLineCount: CONTEXT_LINE_COUNTS[context], maxBytes: MAX_PATCH_BYTES };
  const clone = openClone(openCachedRun(home, id), repo, env);
  const [result, oldSource] = await Promise.all([
    readPatch(clone, from, to, options),
    readSmallFile(clone, from, oldPath, MAX_SOURCE_BYTES),
  ]);
  return { ...result, oldSource };
}

function openClone(record: RunRecord, repo: string, env: NodeJS.ProcessEnv) {
  assertNotCleaned(record);
  if (!record.spec.repos.some(({ name }) => name === repo)) throw new InputError(`The run has no repository ${repo}.`);
  return getRunClone(record, repo, cleanEnvironment(env));
}
