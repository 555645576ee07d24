// The text that the Web UI shows. It is not encrypted, so it must never hold the note of a person or an agent.
import { formatBudgetReason, formatRunDetails, formatStepLabel, formatTaskLabel } from '../engine/explain.ts';
import { STATUS_MESSAGES } from '../engine/explain-messages.ts';
import { isResourceUnreachable, listJobs } from '../engine/jobs/job.ts';
import type { RunModel } from '../engine/model.ts';
import { listBlockedTasks } from '../engine/progress.ts';
import type { RunState } from '../engine/state.ts';
import type { StepKind } from '../engine/step-kinds.ts';
import type { Step } from '../engine/steps.ts';
import { getSuggestedCommands } from '../engine/suggested-commands.ts';
import type { RetryCause } from '../engine/task.ts';
import { formatBulletList, formatCodeSpan, formatInline, joinBlocks } from '../lib/markdown.ts';
import { formatTruncatedList } from '../lib/text.ts';

const MAX_BLOCKED_TASK_COUNT = 8;

const CORRECTIVE_STEP_KINDS: StepKind[] = ['plan', 'execute', 'debug'];

const RETRY_CAUSE_LABELS: Record<RetryCause, string> = {
  failed_attempt: 'after a failed attempt',
  failed_checks: 'after failed checks',
  rework: 'for rework',
  merge_conflict: 'after a merge conflict',
  failed_merge_checks: 'after failed merge checks',
};

/** Such as "T003 review (codex)" or "T003 debug (claude) after failed checks". */
export function formatStepSummary(model: RunModel, state: RunState, step: Step): string {
  const cause = (step.task ? state.tasks[step.task] : state)?.retryCause;
  const label = formatStepLabel(model, step);
  return cause && CORRECTIVE_STEP_KINDS.includes(step.kind) ? `${label} ${RETRY_CAUSE_LABELS[cause]}` : label;
}

/** Markdown that starts with whatever needs a person, and the commands for it. Its size is bounded. */
export function formatCurrentDetails(model: RunModel, runId: string, state: RunState): string {
  const blockers = listBlockers(state);
  if (blockers.length === 0) return formatRunDetails(model, state);
  const commands = [`codearmy status ${runId}`, ...getSuggestedCommands(model, state, runId)];
  return joinBlocks(
    '**Needs a person**',
    formatBulletList(blockers.map(formatInline)),
    `Commands: ${commands.map(formatCodeSpan).join(' · ')}`,
    formatRunDetails(model, state),
  );
}

function listBlockers(state: RunState): string[] {
  if (state.ended || state.aborting) return [];
  const messages = STATUS_MESSAGES.en;
  const { sentence } = messages;
  const blockers = [
    state.hold && sentence(messages.hold[state.hold.code]),
    state.paused && sentence(messages.paused),
    formatBudgetReason(state, 'en'),
    ...formatTruncatedList(
      listBlockedTasks(state),
      MAX_BLOCKED_TASK_COUNT,
      ({ id, reason }) => messages.blocked(formatTaskLabel(id)) + (reason ? sentence(messages.task[reason.code]) : ''),
      (count) => sentence(messages.moreBlocked(count)),
    ),
    Object.values(state.repos).some((repo) => repo.publishError) && sentence(messages.publishError),
    listJobs(state).some(isResourceUnreachable) && "A job's resource cannot be reached.",
  ];
  return blockers.filter((blocker) => typeof blocker === 'string');
}
