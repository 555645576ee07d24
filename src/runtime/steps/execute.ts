import { existsSync } from 'node:fs';
import { formatCommitSubject } from '../../engine/commit-message.ts';
import { isEmptyInspection, type Omission } from '../../engine/inspection.ts';
import { RequestedWorkReply, WorkReply } from '../../engine/replies.ts';
import { findTask, getTask, isFeedbackTask } from '../../engine/selectors.ts';
import type { StepReport } from '../../engine/step-report.ts';
import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import { patch } from '../../lib/patch.ts';
import { getCommitRules } from '../../platform/git/commit-style.ts';
import { listChanges } from '../../platform/git/diff.ts';
import { tryRebaseChange } from '../../platform/git/rebase.ts';
import { createSnapshot, type Snapshot } from '../../platform/git/snapshot.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { buildCommitMessageSection } from '../prompts/commit-message.ts';
import { buildExecutorPrompt } from '../prompts/executor.ts';
import { createReportContext } from '../reports/context.ts';
import { type AgentResponse, callAgent, hasAgentStarted } from './agent-call.ts';
import { addCommitMessage } from './commit-message.ts';
import { type StepContext, type StepHandler, StepInterruption } from './context.ts';
import { type LatestReview, listOpenReviews, resolveDisputes } from './disputes.ts';
import { createEditFilter } from './inspection/edit-filter.ts';
import { type InspectedWork, inspectWork } from './inspection/inspect.ts';
import { Scope } from './inspection/scope.ts';
import { createFailureReport, formatFinalMessage, readReply } from './reply.ts';
import { applySubmission } from './submission.ts';
import { validateAttempt } from './validate-attempt.ts';
import { handleWaitingReply } from './waiting.ts';

type StartCommits = { base: string; commit: string };
type SavedEdits = StartCommits & Omit<Snapshot, 'tree'> & { omissions: Omission[] };

/** The prompt of an agent that edits files, and the validation of its attempt. */
export interface ExecutionOptions {
  /** `commitSection` asks for a commit message, or is empty. */
  buildPrompt(record: RunRecord, step: Step, task: Task, commitSection: string): string;
  /** The reviews whose findings the prompt lists, if not those of `listOpenReviews`. */
  reviews?: LatestReview[];
  validateAttempt: typeof validateAttempt;
  /** The files that it is expected to change, where the plan does not say. */
  files?: string[];
  /** The kind of run writes the commit message, so the agent proposes none. */
  hasOwnCommitMessage?: boolean;
}

export const runExecuteStep: StepHandler = (context) =>
  runEditingAgent(context, { buildPrompt: buildExecutorPrompt, validateAttempt });

/** Calls the agent, or imports a person's submission, and commits the edits however that ends. */
export async function runEditingAgent(context: StepContext, options: ExecutionOptions): Promise<StepReport> {
  const { record, step } = context;
  const task = getTask(record.state, step.task);
  const needsMessage = task.kind !== 'research' && !options.hasOwnCommitMessage;
  const { base, commit, response } = step.submission
    ? await applySubmission(context, task, step.submission)
    : await callEditingAgent(context, task, options, needsMessage);

  const saved = await saveEdits(context, task, { base, commit }, options.files ?? record.getPlanTask(task).files);
  const inspected = task.kind === 'research' ? undefined : await inspectWork(context, task, saved, saved.omissions);
  if (inspected) {
    if (!isEmptyInspection(inspected.inspection)) context.outcomeFields.inspection = inspected.inspection;
    const isEmpty = saved.changes.length === 0 || undefined;
    patch(context.outcomeFields, { commit: saved.commit, base, isEmpty, submoduleEdits: saved.submoduleEdits });
  }
  const changes = task.kind === 'research' ? [] : saved.changes;
  if (response instanceof StepInterruption) return { changes, outcome: response.outcome };
  const report = { changes, ...(await evaluateAttempt(context, task, response, { ...saved, ...inspected }, options)) };
  const isFinished = report.outcome.result === 'done' || report.outcome.result === 'unchanged';
  return needsMessage && isFinished && changes.length > 0 ? addCommitMessage(context, task, report, saved) : report;
}

async function callEditingAgent(context: StepContext, task: Task, options: ExecutionOptions, needsMessage: boolean) {
  const { record, step } = context;
  const { base, commit } = await resolveStartCommits(context, task);
  const buildPrompt = async () => {
    const commitSection =
      needsMessage && task.kind !== 'base'
        ? buildCommitMessageSection(await getCommitRules(context.getClone()), record.spec.config.commit?.template)
        : '';
    return options.buildPrompt(record, { ...step, base, commit: step.commit && commit }, task, commitSection);
  };
  const reply = isFeedbackTask(task) ? RequestedWorkReply : WorkReply;
  const response = await callAgent(context, { commit, prompt: buildPrompt, reply }).catch((error) => {
    if (error instanceof StepInterruption && hasAgentStarted(context)) return error;
    throw error;
  });
  return { base, commit, response };
}

async function resolveStartCommits(context: StepContext, task: Task): Promise<StartCommits> {
  const { step, tip, base, commit } = context;
  if (!step.refresh || base === tip || task.merges || task.conflicted) return { base, commit };
  const rebasedCommit = await tryRebaseChange(context.getClone(), commit, tip);
  return rebasedCommit ? { base: tip, commit: rebasedCommit } : { base, commit };
}

async function saveEdits(
  context: StepContext,
  task: Task,
  { base, commit }: StartCommits,
  files: string[],
): Promise<SavedEdits> {
  const [clone, dir] = [context.getClone(), context.getWorktree()];
  if (!existsSync(dir)) {
    const errorMessage = 'Its working directory was removed, and the edits of this attempt with it.';
    return { base, commit, changes: await listChanges(clone, base, commit), omissions: [], errorMessage: errorMessage };
  }
  const message = formatCommitSubject(context.secrets.redact(task.title));
  const { filter, omissions } = createEditFilter(context, task.merges ? [base, task.merges] : [base], new Scope(files));
  const request = { base, merges: task.merges, message, key: context.step.key, task: task.id, filter };
  const saved = await createSnapshot(clone, dir, request);
  return { ...saved, base, omissions: [...omissions.values()] };
}

/** Creates the step's report. A `done` or `unchanged` status is validated against `saved`. */
async function evaluateAttempt(
  context: StepContext,
  task: Task,
  response: AgentResponse,
  saved: SavedEdits & Partial<InspectedWork>,
  options: ExecutionOptions,
): Promise<StepReport> {
  const parsed = readReply(
    response.kind === 'replied'
      ? { ...response, reply: response.reply ?? { status: 'done', summary: response.text } }
      : response,
    RequestedWorkReply,
  );
  if ('errorMessage' in parsed) return createFailureReport(parsed.errorMessage);
  const work = parsed.reply;
  if (isFeedbackTask(task) && work.supersedes)
    context.outcomeFields.supersedes = work.supersedes.filter((id) => findTask(context.record.state, id)?.hasOwnChecks);
  const reviews = work.disputes?.length ? (options.reviews ?? listOpenReviews(context.record, task)) : [];
  const { disputes, errorMessage: disputeError } = resolveDisputes(work, reviews);
  const hasDisputes = disputes.length > 0;
  const report = await evaluateStatus(context, work, saved, async () => {
    const hasNoReply = response.kind === 'replied' && response.reply === undefined;
    const attempt = { ...saved, work, hasNoReply, hasDisputes };
    return saved.errorMessage ?? disputeError ?? (await options.validateAttempt(context, task, attempt));
  });
  return hasDisputes ? { ...report, disputes } : report;
}

async function evaluateStatus(
  context: StepContext,
  work: WorkReply,
  saved: SavedEdits & Partial<InspectedWork>,
  validate: () => Promise<string | undefined>,
): Promise<StepReport> {
  switch (work.status) {
    case 'failed':
      return createFailureReport(`It gave up.${formatFinalMessage(work.summary)}`, { work });
    case 'blocked': {
      const needsSeparator = ` ${createReportContext(context.record).messages.label.needs}: `;
      const note = [work.blocked?.reason ?? work.summary, work.blocked?.needs].filter(Boolean).join(needsSeparator);
      return { work, outcome: { result: 'blocked', note } };
    }
    case 'waiting':
      // A job or a pipeline would run without the file.
      return saved.hasSecret
        ? createFailureReport(saved.violation ?? '', { work })
        : handleWaitingReply(context, work, saved);
    default: {
      const errorMessage = await validate();
      return errorMessage ? createFailureReport(errorMessage, { work }) : { work, outcome: { result: work.status } };
    }
  }
}
