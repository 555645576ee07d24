import { formatInline, formatTable, joinBlocks } from '../lib/markdown.ts';
import { formatIsoTime, formatTruncatedList, formatUsd, truncateText } from '../lib/text.ts';
import type { Control } from './controls.ts';
import { type Language, STATUS_MESSAGES } from './explain-messages.ts';
import { FORGES } from './forges.ts';
import type { Finding, Omission } from './inspection.ts';
import { HOUR_MS } from './jobs/job.ts';
import { formatJobStatus, listJobErrors } from './jobs/messages.ts';
import { getStepKindNames, type RunModel } from './model.ts';
import { countTasksByStatus, listBlockedTasks, listPhaseProgress, selectPhaseWindow } from './progress.ts';
import { isAwaitingApproval, listUnapprovedFindings } from './reducers/approval.ts';
import { isBuiltInRole } from './roles.ts';
import { findExceededBudget, findRunningStep, isTaskFinished } from './selectors.ts';
import { isWaitingForDependencies, listStackedDependencies } from './stack.ts';
import type { RunState, UsageTotals } from './state.ts';
import { computeRunStatus, findOutage, getKnownCost } from './status.ts';
import type { Step } from './steps.ts';
import type { Task } from './task.ts';
import { formatTaskArgument } from './task-argument.ts';
import { findUnpricedAgent } from './unpriced.ts';

/** Lists what blocks the run, one cause per line. Notes are raw agent output: escape them before display. */
export function formatRunStatusReason(state: RunState, language: Language, now: number): string | null {
  const messages = STATUS_MESSAGES[language];
  const { sentence } = messages;
  const { forge = 'gitlab' } = state.policy;
  const forgeName = FORGES[forge].name;
  const { aborting, paused, hold, ended } = state;
  const publishErrors = Object.values(state.repos).map(
    ({ publishError }) => publishError && sentence(messages.publishError, publishError.note),
  );
  if (ended === 'completed') return null;
  if (ended === 'failed') return sentence(messages.failed, state.failure);
  if (aborting || ended)
    return joinLines([
      sentence(ended ? messages.aborted : messages.aborting, aborting?.note),
      ...publishErrors,
      ...listJobErrors(state, language),
    ]);
  return joinLines([
    hold && sentence(hold.code === 'sync' ? messages.syncRefused(forgeName) : messages.hold[hold.code], hold.note),
    paused && sentence(messages.paused, paused.note),
    state.finalSync?.error && sentence(messages.syncPending(forgeName), state.finalSync.error),
    state.finalSync?.error || hold?.code === 'sync' ? messages.withoutForge(forgeName, forge) : undefined,
    formatBudgetReason(state, language),
    ...formatTruncatedList(
      listBlockedTasks(state),
      3,
      (task) =>
        messages.blocked(formatTaskLabel(task.id, language)) + formatTaskStatusReason(state, task, language, now),
      (count) => sentence(messages.moreBlocked(count)),
    ),
    ...publishErrors,
    ...listJobErrors(state, language),
    ...Object.entries(state.outages).map(([provider, { until, note }]) =>
      until > now ? sentence(messages.outage(provider, formatIsoTime(until)), note) : undefined,
    ),
  ]);
}

/** Why a task is blocked, cancelled or waiting, and which unlanded tasks it is stacked on. */
export function formatTaskStatusReason(state: RunState, task: Task, language: Language, now: number): string | null {
  const reason = formatOwnReason(state, task, language, now);
  const ids = listStackedDependencies(state, task).map((id) => formatTaskLabel(id, language));
  if (ids.length === 0) return reason;
  const { sentence, stack } = STATUS_MESSAGES[language];
  if (state.ended || isTaskFinished(task))
    return task.commit ? joinLines([reason, sentence(stack.kept(ids.join(', ')))]) : reason;
  const isWaiting = !reason && !task.running && isWaitingForDependencies(state, task);
  return joinLines([reason, sentence((isWaiting ? stack.waiting : stack.working)(ids.join(', ')))]);
}

/** Undefined unless stacking has stopped by itself. */
export function formatStackingStop({ stackWaste }: RunState, language: Language): string | undefined {
  const { sentence, stack } = STATUS_MESSAGES[language];
  return stackWaste?.stoppedAtSeq === undefined ? undefined : sentence(stack.stopped(stackWaste.callCount));
}

function formatOwnReason(state: RunState, task: Task, language: Language, now: number): string | null {
  const messages = STATUS_MESSAGES[language];
  const { sentence } = messages;
  const { next, reason, wait } = task;
  if (next === 'done') return null;
  if (isAwaitingApproval(task)) {
    const findings = listUnapprovedFindings(task).map((finding) => formatFinding(finding, language));
    return sentence(messages.task.approval, findings.join('; '));
  }
  if (reason && (reason.code === 'sits_out' || next === 'blocked' || next === 'failed' || next === 'cancelled'))
    return sentence(messages.task[reason.code], reason.note);
  if (state.ended) return sentence(state.ended === 'failed' ? messages.failed : messages.aborted);
  const job = state.jobs?.[wait?.job ?? ''];
  if (job) return formatJobStatus(job, language);
  if (wait && !findRunningStep(state, task)?.step.agent)
    return sentence(
      wait.pollCount === undefined ? messages.waiting(formatIsoTime(wait.at)) : messages.polling,
      wait.note,
    );
  const blocker = task.needs.find((id) => state.tasks[id]?.next === 'blocked');
  if (blocker) return sentence(messages.behind(blocker));
  const outage = task.base ? findOutage(state, task, now) : undefined;
  return outage ? sentence(messages.waiting(formatIsoTime(outage.until)), outage.note) : null;
}

export const formatFinding = ({ kind, path, detail }: Omit<Finding, 'digest'>, language: Language): string =>
  `${STATUS_MESSAGES[language].finding[kind]} ${path}${detail && ` (${detail})`}`;

export function formatOmission({ path, reason, keptAt }: Omission, language: Language): string {
  const messages = STATUS_MESSAGES[language];
  return `${path} (${messages.omission[reason]}${keptAt ? messages.keptAt(keptAt) : ''})`;
}

export const formatControlLabel = ({ command, task, now }: Control): string =>
  [command, task && formatTaskArgument(task), now && '--now'].filter(Boolean).join(' ');

/** The id of a planned task, or a description of a task that merges the base, whose id is generated. */
export const formatTaskLabel = (taskId: string, language: Language = 'en'): string =>
  taskId.startsWith('_base-') ? STATUS_MESSAGES[language].baseMerge : formatTaskArgument(taskId);

/** Such as "T003 review (codex)", "plan review (codex)" or "merge T001, T002". */
export function formatStepLabel(
  model: RunModel,
  { task, kind, agent, host, job, submission, changes = [], candidates = changes }: Step,
): string {
  if (job) return [job.task, job.id, job.act === 'look' ? 'poll' : job.act].filter(Boolean).join(' ');
  const candidateLabels = formatTruncatedList(
    candidates,
    3,
    (candidate) => formatTaskLabel(candidate.task),
    (count) => `+${count}`,
  ).join(', ');
  // A kind-specific role name is more informative than `execute` or `review`.
  const action = agent && !isBuiltInRole(agent.role) ? agent.role : getStepKindNames(model, kind).label;
  const description =
    kind === 'merge' && candidateLabels === STATUS_MESSAGES.en.baseMerge
      ? [candidateLabels]
      : [action, candidateLabels];
  return [
    task && formatTaskLabel(task),
    ...(submission ? ['submission'] : description),
    agent && `(${agent.name})`,
    host && `on ${host}`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function formatCost(spend: UsageTotals, language: Language = 'en'): string {
  const messages = STATUS_MESSAGES[language];
  const usd = getKnownCost(spend);
  if (usd === null) return messages.unknown;
  return spend.unpriced > 0 ? messages.unpriced(formatUsd(usd), spend.unpriced) : formatUsd(usd);
}

/** Summarizes the run in Markdown of bounded size. Other than `reason`, it holds no note of a person or an agent. */
export function formatRunDetails(model: RunModel, state: RunState, reason: string | null = null): string {
  const { done, total } = countTasksByStatus(state);
  const running = formatTruncatedList(
    Object.values(state.inFlight),
    8,
    ({ step }) => formatInline(formatStepLabel(model, step)),
    (count) => `${count} more`,
  );
  const phases = selectPhaseWindow(listPhaseProgress(state), 12).map(({ phase, ...counts }) => [
    formatInline(truncateText(`${phase.id} ${phase.title}`, 60)),
    counts.status,
    counts.total,
    counts.done,
    counts.blocked,
  ]);
  return joinBlocks(
    `**${computeRunStatus(state)}** · ${done} of ${total} tasks done · cost ${formatCost(state.spend)}`,
    reason !== null && formatInline(truncateText(reason, 500)),
    running.length > 0 && `Now: ${running.join(' · ')}`,
    formatTable(padCells(['Phase', 'State', 'Total', 'Done', 'Blocked']), phases.map(padCells)),
  );
}

/** The Temporal Web UI renders table cells without padding. */
const padCells = (cells: (string | number)[]): string[] => cells.map((cell) => `${cell}\u2003`);

export function formatBudgetReason(state: RunState, language: Language): string | undefined {
  const { budget, sentence, formatRatio, minutes, noPrice } = STATUS_MESSAGES[language];
  const { usd = 0, tokens = 0, ms = 0, jobHours = 0 } = state.policy.budget;
  const exceededBudget = findExceededBudget(state);
  const formatMinutes = (time: number) => minutes(Math.round(time / 6000) / 10);
  const unpriced = findUnpricedAgent(state);
  const detailsByBudget = {
    unpriced: unpriced && noPrice(unpriced.role, unpriced.model),
    usd: formatRatio(formatUsd(state.spend.usd), formatUsd(usd)),
    tokens: formatRatio(`${state.spend.tokens}`, `${tokens}`),
    job_hours: formatRatio(formatMinutes(state.jobMs ?? 0), formatMinutes(jobHours * HOUR_MS)),
    time: formatRatio(formatMinutes(state.activeDurationMs), formatMinutes(ms)),
  };
  return exceededBudget && sentence(budget[exceededBudget], detailsByBudget[exceededBudget]);
}

const joinLines = (causes: (string | undefined | null)[]): string | null => causes.filter(Boolean).join('\n') || null;
