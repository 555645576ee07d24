// A detected command that is optional may need a tool or a service that this machine lacks. The baseline step tries
// each one, and the run then skips those that failed.
import { join } from 'node:path';
import * as z from 'zod';
import { containsDirectory } from '../../config/repo-files.ts';
import { getRepo, getTask } from '../../engine/selectors.ts';
import { CheckResult } from '../../engine/step-report.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import { listChanges } from '../../platform/git/diff.ts';
import type { StepContext } from './context.ts';

/** Whether this step decides if `command` is skipped. A host that joins later follows that decision. */
export function isProbedCommand(context: StepContext, command: string): boolean {
  const { record, step } = context;
  if (step.kind !== 'baseline' || getRepo(record.state, step.repo).baseChecked) return false;
  return context.getClone().repo.optional?.includes(command) ?? false;
}

export const haveRequiredPassed = (context: StepContext, results: CheckResult[]): boolean =>
  results.every(({ command, exit }) => exit === 0 || isProbedCommand(context, command));

const getSetupFile = ({ record, step }: StepContext): string =>
  join(record.paths.runtime, 'optional-setup', `${step.repo}.json`);

/** Persisted, because a step that is retried, or that finds its results cached, does not run its setup again. */
export async function saveProbedSetup(context: StepContext, results: CheckResult[]): Promise<void> {
  const probed = results.filter(({ command }) => isProbedCommand(context, command));
  if (probed.length > 0) await writeJson(getSetupFile(context), probed);
}

export const readProbedSetup = (context: StepContext): CheckResult[] =>
  (readJsonIfExists(getSetupFile(context), z.array(CheckResult)) ?? []).filter(({ command }) =>
    isProbedCommand(context, command),
  );

/** Whether one of `landed`, in merge order, changes a project whose check does not run. Base merges are exempt. */
export async function changesUncheckedProject(
  context: StepContext,
  landed: { task: string; commit: string }[],
): Promise<boolean> {
  const clone = context.getClone();
  const { projectChecks = [], verify } = clone.repo;
  const directories = projectChecks.flatMap(({ command, directory }) => (verify.includes(command) ? [] : directory));
  if (directories.length === 0) return false;
  for (const [index, { task, commit }] of landed.entries()) {
    const { kind, adoption } = getTask(context.record.state, task);
    if (kind === 'base' && !adoption) continue;
    const changes = await listChanges(clone, landed[index - 1]?.commit ?? context.tip, commit);
    if (changes.some(({ path }) => directories.some((directory) => containsDirectory(directory, path)))) return true;
  }
  return false;
}
