import { existsSync } from 'node:fs';
import * as z from 'zod';
import { formatTaskStatusReason } from '../../engine/explain.ts';
import type { StepRecord } from '../../engine/history.ts';
import { listTaskFindings } from '../../engine/reducers/approval.ts';
import { findTask } from '../../engine/selectors.ts';
import type { UsageTotals } from '../../engine/state.ts';
import { computeTaskStatus, getKnownCost } from '../../engine/status.ts';
import { getTaskCommands } from '../../engine/suggested-commands.ts';
import type { Task } from '../../engine/task.ts';
import { InputError } from '../../lib/errors.ts';
import { formatIsoTime } from '../../lib/text.ts';
import { getProcessFiles, listStepProcesses } from '../../platform/process/step-files.ts';
import { findLandedCommit, sumStepUsage } from '../../runtime/reports/selectors.ts';
import { groupAttempts } from '../../store/attempts.ts';
import { selectAvailableCommands } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun } from './open-run.ts';

export const GetTaskDetailsInput = z.object({ id: z.string(), task: z.string() });

export type TaskDetails = ReturnType<typeof readTaskDetails>;
export type StepDetails = ReturnType<typeof readStepDetails>;

export async function getTaskDetails(
  { home }: CallerContext,
  input: z.input<typeof GetTaskDetailsInput>,
): Promise<TaskDetails> {
  const { id, task } = parseInput(GetTaskDetailsInput, input);
  return readTaskDetails(openRun(home, id), task);
}

/** Throws an `InputError` if `record` has no task `taskId`. */
export function requireTask(record: RunRecord, taskId: string): Task {
  const { id } = record.spec;
  const task = findTask(record.state, taskId);
  if (task) return task;
  throw new InputError(
    record.state.compacted
      ? `${id} has no recent task ${taskId}. Older tasks are in the timeline: codearmy logs ${id}`
      : `${id} has no task ${taskId}. See them with: codearmy status ${id}`,
  );
}

/** The output of `show --json`. Its field names are a public interface. It parses only the events of `taskId`. */
export function readTaskDetails(record: RunRecord, taskId: string) {
  const { model, state, spec } = record;
  const task = requireTask(record, taskId);
  const { goal, acceptance, files, verify } = record.getPlanTask(task);
  const steps = record.readTaskSteps(task.id);
  const now = Date.now();
  return {
    run: spec.id,
    id: task.id,
    title: task.title,
    phase: task.phase,
    repo: task.repo,
    state: computeTaskStatus(state, task, now),
    reason: formatTaskStatusReason(state, task, 'en', now),
    goal,
    acceptance,
    files,
    verify,
    depends_on: task.needs,
    commit: findLandedCommit(task),
    ...getUsageJson(sumStepUsage(steps)),
    weakened_tests: listTaskFindings(task).map(({ kind, path, detail, approver }) => ({
      kind,
      path,
      detail,
      approved_by: approver ?? null,
    })),
    attempts: groupAttempts(steps).map((attempt) => ({
      number: attempt.number,
      commit: attempt.change?.commit ?? null,
      ...getUsageJson(sumStepUsage(attempt.steps)),
      steps: attempt.steps.filter(isLastOfRepeatedSteps).map((step) => readStepDetails(record, task, step)),
    })),
    next: selectAvailableCommands(record, getTaskCommands(model, state, task, spec.id)),
  };
}

/** A wait can poll for days, and only the last poll is informative. */
const isLastOfRepeatedSteps = ({ step }: StepRecord, index: number, steps: StepRecord[]): boolean =>
  step.kind !== 'poll' || steps[index + 1]?.step.kind !== 'poll';

const getUsageJson = (usage: UsageTotals) => ({
  cost_usd: getKnownCost(usage),
  tokens: usage.tokens,
  calls: usage.calls,
  unpriced_calls: usage.unpriced,
});

/** `task` selects the candidate whose result a merge step reports. */
export function readStepDetails(record: RunRecord, task: Task | undefined, stepRecord: StepRecord) {
  const { step, startedAt, outcome } = stepRecord;
  const rejection = outcome?.returned?.find((candidate) => candidate.task === task?.id);
  const hasLanded = outcome?.landed?.some((candidate) => candidate.task === task?.id);
  // The report of a merge describes its rejected candidates, which may be other tasks.
  const report = outcome && (!step.candidates || rejection) ? record.readReport(step.key) : undefined;
  const mergeResult = rejection ? 'returned' : hasLanded ? 'landed' : 'queued';
  const isMerged = (step.candidates || rejection) && outcome?.result === 'done';
  const { work, verdict } = report ?? {};
  return {
    key: step.key,
    kind: step.kind,
    role: step.agent?.role ?? null,
    agent: step.agent?.name ?? null,
    model: report?.model ?? step.agent?.model ?? null,
    host: step.host ?? null,
    /** Null until the step has finished. */
    result: isMerged ? mergeResult : (outcome?.result ?? null),
    started_at: formatIsoTime(startedAt),
    ms: outcome?.ms ?? null,
    ...getUsageJson(sumStepUsage([stepRecord])),
    summary: work?.summary ?? verdict?.summary ?? null,
    // The note of a verdict repeats its findings.
    note: rejection?.note ?? report?.problem ?? (verdict ? null : (outcome?.note ?? null)),
    self_check: [work?.self_check ?? []].flat(),
    changes: report?.changes ?? [],
    checks: rejection?.why === 'conflict' ? [] : (report?.checks ?? []),
    criteria: verdict?.criteria ?? [],
    findings: verdict?.findings ?? [],
    /** The evidence for the finding at the same index, or ''. */
    evidence: (verdict?.findings ?? []).map((_, index) => verdict?.evidence?.[index] ?? ''),
    notes: verdict?.notes ?? [],
    disputes: (report?.disputes ?? []).map(({ number, ...dispute }) => dispute),
    tool_errors: outcome?.toolErrors ?? [],
    prompt_file: (step.agent && findPromptFile(record, step.key)) ?? null,
  };
}

/** Undefined after `clean`, and before the agent has started. */
const findPromptFile = ({ paths }: RunRecord, key: string): string | undefined =>
  listStepProcesses(paths, key)
    .filter(({ command }) => command === undefined)
    .map(({ dir }) => getProcessFiles(dir).stdin)
    .findLast((file) => existsSync(file));
