import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findTask } from '../../engine/selectors.ts';
import type { StepReport } from '../../engine/step-report.ts';
import { listStepTaskIds, type Outcome, type Step } from '../../engine/steps.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import { listFilesRecursively } from '../../platform/fs/files.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import { createErrorHandler } from '../../platform/process/logger.ts';
import { maskSecrets } from '../../platform/process/output.ts';
import { getStopFile } from '../../platform/process/step-files.ts';
import { wasDeleted } from '../../store/find.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { getResultsDirectory } from '../prompts/task.ts';
import { AGENT_PROCESS_NAMES } from './agent-process.ts';
import type { AgentSemaphore } from './agent-semaphore.ts';
import { runBaselineStep, runCheckStep, runFinalChecksStep, runPollStep } from './checks.ts';
import { type KindSteps, StepContext, type StepHandlers, StepInterruption } from './context.ts';
import { runExecuteStep } from './execute.ts';
import { runMergeStep } from './merge.ts';
import { runCleanUpStep, runFetchBaseStep, runPublishStep } from './repository.ts';
import { runRestackStep } from './restack.ts';
import { runReviewStep } from './review.ts';

const MAX_NOTE_LENGTH = 1000;

const SHARED_HANDLERS: StepHandlers = {
  baseline: runBaselineStep,
  execute: runExecuteStep,
  debug: runExecuteStep,
  check: runCheckStep,
  review: runReviewStep,
  poll: runPollStep,
  restack: runRestackStep,
  recheck: runFinalChecksStep,
  merge: runMergeStep,
  follow: runFetchBaseStep,
  publish: runPublishStep,
  clean_up: runCleanUpStep,
};

/** Runs the handler of `step`. Idempotent: if the step has a report, returns its outcome. */
export async function dispatchStep(
  record: RunRecord,
  kindSteps: KindSteps,
  step: Step,
  agentSemaphore: AgentSemaphore,
): Promise<Outcome> {
  const existingReport = record.readReport(step.key);
  if (existingReport) return existingReport.outcome;

  // An early check has to run exactly the checks of the kind's own merge.
  const handlerKind = step.kind === 'premerge' ? 'merge' : step.kind;
  const handler = kindSteps.handlers[handlerKind] ?? SHARED_HANDLERS[handlerKind];
  if (!handler) throw new Error(`A ${record.spec.kind} run has no ${step.kind} step`);
  const context = new StepContext(record, kindSteps, step, agentSemaphore);
  const { outcome: handlerOutcome, ...reportFields } = await handler(context).catch((error): StepReport => {
    if (error instanceof StepInterruption) return { outcome: error.outcome };
    throw error;
  });
  await maskStepOutputFiles(context);
  const { redact, redactAll } = context.secrets;
  const outcome = {
    ...context.outcomeFields,
    ...handlerOutcome,
    note: handlerOutcome.note && truncateMiddle(redact(handlerOutcome.note), MAX_NOTE_LENGTH),
  };
  // Other steps are cheap to repeat, and have no data besides their outcome.
  if ((step.slot !== undefined || outcome.returned || step.isUpstreamChanged) && !wasDeleted(record.paths)) {
    await writeJson(record.paths.report(step.key), { outcome, model: context.model, ...redactAll(reportFields) });
  }
  return outcome;
}

/** Kills the processes of the step `key`. Its activity then saves the edits and reports `stopped`. */
export async function interruptStep(
  { paths }: Pick<RunRecord, 'paths'>,
  key: string,
  agentSemaphore: AgentSemaphore,
): Promise<void> {
  const tag = getProcessTag(paths, key);
  mkdirSync(paths.step(key), { recursive: true });
  writeFileSync(getStopFile(paths.step(key)), '');
  agentSemaphore.grantPermit(tag);
  await killTaggedProcesses(tag);
}

/** Masks secrets in the reply, which stays in the step's directory, and in results/, which is committed. */
async function maskStepOutputFiles({ record, step, dir, secrets }: StepContext): Promise<void> {
  if (secrets.values.length === 0) return;
  const ids = step.kind === 'review' ? [] : listStepTaskIds(step);
  const results = ids
    .flatMap((id) => findTask(record.state, id) ?? [])
    .map((task) => getResultsDirectory(record, task));
  const directories = [...AGENT_PROCESS_NAMES.map((name) => join(dir, name, 'io')), ...results];
  for (const file of directories.flatMap(listFilesRecursively)) {
    // A file that the agent made read-only must not stop the run.
    await maskSecrets(file, secrets.values).catch(
      createErrorHandler('Cannot mask secrets', { run: record.paths.id, file }),
    );
  }
}
