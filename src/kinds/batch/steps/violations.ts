// The gate's built-in checks, which run no command.

import type { Task } from '../../../engine/task.ts';
import { quoteValue } from '../../../lib/schema-fields.ts';
import { listChanges } from '../../../platform/git/diff.ts';
import { listAddedText } from '../../../platform/git/hunks.ts';
import { readFileAt } from '../../../platform/git/source.ts';
import type { StepContext } from '../../../runtime/steps/context.ts';
import { createPathMatcher } from '../../../runtime/steps/review-input.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getBatchSpec, readQueueItem } from '../files.ts';
import { findTerms, validateLineCount } from '../model/quality.ts';
import { type ItemTask, isItem } from '../model/state.ts';
import { formatItemCommitMessage } from './commit-messages.ts';

export interface GateViolation {
  errorMessage: string;
  forbidden?: boolean;
  /** No agent can fix the violation. */
  isFinal?: boolean;
}

/** Returns the first violation in the change of `task`, as of `commit`. */
export async function findGateViolation(
  context: StepContext,
  task: Task,
  commit = task.commit,
): Promise<GateViolation | undefined> {
  const { record } = context;
  const { base = context.tip, commit: taskCommit = base } = task;
  if (!isItem(task))
    return task.stepCount > 0 ? findChangeViolation(context, base, taskCommit, task.merges) : undefined;

  const { output } = readQueueItem(record, task);
  const text = await readFileAt(context.getClone(), commit ?? base, output);
  const lengthError =
    text === undefined ? 'is missing, or git ignores it' : validateLineCount(text, getBatchSpec(record).gate.lines);
  return (
    findNameViolation(record, task) ??
    findForbiddenTerms(record, output, [text ?? '']) ??
    (await findChangeViolation(context, base, taskCommit)) ??
    (lengthError ? { errorMessage: `${output} ${lengthError}.` } : undefined)
  );
}

/** Checks the output path and the commit message. Runs before any agent call. */
export function findNameViolation(record: RunRecord, task: ItemTask): GateViolation | undefined {
  const { output } = readQueueItem(record, task);
  const violation =
    findForbiddenTerms(record, 'The output path', [output]) ??
    findForbiddenTerms(record, 'The commit message', [formatItemCommitMessage(record, task)]) ??
    (createPathMatcher(record.spec.config.protected)(output) ? { errorMessage: `${output} is protected.` } : undefined);
  return violation && { ...violation, isFinal: true };
}

/** Checks the lines and paths that `commit` adds to `base`, except those that come from `merged`. */
export async function findChangeViolation(
  context: StepContext,
  base: string,
  commit: string,
  merged?: string,
): Promise<GateViolation | undefined> {
  if (getBatchSpec(context.record).gate.forbidden.length === 0) return undefined;
  const listAdditions = async (from: string) => [
    ...(await listAddedText(context.getClone(), from, commit)),
    ...(await listChanges(context.getClone(), from, commit)).flatMap(({ status, path }) =>
      status === 'added' ? path : [],
    ),
  ];
  const added = await listAdditions(base);
  const ownLines = merged && new Set((await listAdditions(merged)).flatMap((hunkText) => hunkText.split('\n')));
  const filterOwnLines = (hunkText: string) =>
    ownLines
      ? hunkText
          .split('\n')
          .filter((line) => ownLines.has(line))
          .join('\n')
      : hunkText;
  return findForbiddenTerms(context.record, 'The change', added.map(filterOwnLines));
}

function findForbiddenTerms(record: RunRecord, subject: string, texts: string[]): GateViolation | undefined {
  const terms = findTerms(texts.join('\0'), getBatchSpec(record).gate.forbidden);
  if (terms.length === 0) return undefined;
  return { errorMessage: `${subject} holds a forbidden term: ${terms.map(quoteValue).join(', ')}.`, forbidden: true };
}
