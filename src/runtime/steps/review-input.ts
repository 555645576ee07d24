import { readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import picomatch from 'picomatch';
import type { Task } from '../../engine/task.ts';
import { listFilesRecursively } from '../../platform/fs/files.ts';
import { formatDiffCutNotice, listChanges, readDiffText } from '../../platform/git/diff.ts';
import { readFileAt } from '../../platform/git/source.ts';
import type { ReviewInput } from '../prompts/reviewer.ts';
import { getResultsDirectory, listTaskCheckCommands } from '../prompts/task.ts';
import { rebaseApprovedChange } from './approved-change.ts';
import type { StepContext } from './context.ts';

const MAX_DIFF_BYTES = 200_000;
const MAX_RESULT_BYTES = 20_000;
const MAX_INLINED_RESULT_COUNT = 5;

/** A directory also matches its descendants. Each of `globs` also matches literally, as `app/[id].ts` must. */
export function createPathMatcher(globs: string[]): (path: string) => boolean {
  const normalizedGlobs = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, '')).filter(Boolean);
  const matches = picomatch(
    normalizedGlobs.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true },
  );
  return (path) => normalizedGlobs.includes(path) || matches(path);
}

const isCheckRelatedPath = createPathMatcher([
  '**/{test,tests,__tests__,spec,specs,e2e,testdata,fixtures,__snapshots__,.ci,.github}',
  '**/{*.test.*,*.spec.*,*_test.*,*_spec.*,test_*,test.*,*Test.*,*Tests.*,conftest.py}',
  '**/{package.json,Makefile,justfile,pyproject.toml,setup.cfg,tox.ini,pytest.ini,Cargo.toml,pom.xml,build.gradle*}',
  '**/{*.config.*,tsconfig*.json,biome.json*,.eslint*,.mocharc*,.npmrc,.gitlab-ci.yml,codearmy.yaml}',
]);

/** For a change that the merge queue returned after its approval, only what has changed since. Otherwise all of it. */
export async function collectUnreviewedInput(context: StepContext, task: Task): Promise<ReviewInput> {
  const approved = await rebaseApprovedChange(context, task);
  if (!approved) return collectReviewInput(context, task);
  const input = await collectReviewInput(context, task, [], approved.commit);
  // A binary or deleted file has no markers, so a resolution that leaves it as it is would not show.
  const pathspecs = approved.conflicts.filter((path) => !input.paths.includes(path)).map((path) => `:(literal)${path}`);
  const unmarkedDiff =
    pathspecs.length > 0
      ? await readDiffText(context.getClone(), context.base, context.commit, MAX_DIFF_BYTES, pathspecs)
      : '';
  const diff = input.diff + unmarkedDiff;
  if (diff.includes(formatDiffCutNotice(MAX_DIFF_BYTES))) return collectReviewInput(context, task);
  return { ...input, diff, sinceApproval: { conflicts: approved.conflicts } };
}

/** `extraCommands` are commands besides the checks whose scripts a change could tamper with. The diff starts at `from`. */
export async function collectReviewInput(
  context: StepContext,
  task: Task,
  extraCommands: string[] = [],
  from = context.base,
): Promise<ReviewInput> {
  const { record, base, commit } = context;
  const clone = context.getClone();
  const [changes, diff, ...runners] = await Promise.all([
    listChanges(clone, from, commit),
    readDiffText(clone, from, commit, MAX_DIFF_BYTES),
    // `npm test` and `make test` run the files that these reference.
    ...['package.json', 'Makefile'].map((file) => readFileAt(clone, base, file)),
  ]);
  const commands = [...listTaskCheckCommands(record, task), ...extraCommands, ...clone.repo.setup, ...runners].join(
    '\n',
  );
  const paths = changes.map(({ path }) => path);
  const { files } = record.getPlanTask(task);
  const isInScope = createPathMatcher(files);
  const resultsDirectory = getResultsDirectory(record, task);
  return {
    diff,
    isDiffTruncated: diff.endsWith(formatDiffCutNotice(MAX_DIFF_BYTES)),
    paths,
    outOfScopePaths: files.length > 0 ? paths.filter((path) => !isInScope(path)) : [],
    checkRelatedPaths: paths.filter((path) => isCheckRelatedPath(path) || commands.includes(path)),
    results: listFilesRecursively(resultsDirectory)
      .slice(0, 200)
      .map((file, index) => ({
        path: relative(resultsDirectory, file),
        text: index < MAX_INLINED_RESULT_COUNT ? readSmallTextFile(file) : undefined,
      })),
  };
}

function readSmallTextFile(file: string): string | undefined {
  const text = statSync(file).size <= MAX_RESULT_BYTES ? readFileSync(file, 'utf8') : undefined;
  return text?.includes('\0') ? undefined : text;
}
