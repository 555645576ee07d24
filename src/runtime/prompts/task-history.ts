import type { StepRecord } from '../../engine/history.ts';
import type { CheckResult, StepReport } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { findMergeRejection } from '../reports/selectors.ts';
import { isTaskVerdict } from '../steps/disputes.ts';
import { formatFinalMessage } from '../steps/reply.ts';
import { formatCompactFindings } from './findings.ts';
import { formatJobHistoryEntry } from './jobs.ts';
import { formatConflictingTasks } from './landings.ts';
import { formatPromptBullets, formatPromptCodeBlock, formatSection, paragraphs, prependLabel } from './layout.ts';
import { findLastWorkStep } from './task.ts';

const MAX_ENTRY_COUNT = 12;
const MAX_COMPACT_TEXT_LENGTH = 400;
const SUBMISSION_ENTRY =
  'A person submitted their own work. It is judged like any other. Whoever continues it keeps their approach, and changes only what has to be fixed.';
const RESTACK_ENTRY =
  'The change was written on an earlier version of its dependencies, which were then reworked or dropped. It was moved onto their current state, and has to fit that, without bringing back what was removed.';
const CONFLICT_PATCH_LABEL =
  "Files and lines that the new base no longer has were left out of this task's side of the conflict. Do not restore them. This is the task's own edit of those files; apply what is still needed of it to the code as it is now:";
const INVALID_CONDITION_ENTRY =
  'The `wait.until` command cannot be run, so what it waited for may not have happened. Mend the command. To wait for a program to appear, use `test -x`.';

interface Entry extends StepRecord {
  report: StepReport;
  /** A later attempt has delivered, so the step's output is obsolete. */
  isCompact: boolean;
  /** Another part of the prompt has its summary or findings. */
  isShownElsewhere: boolean;
}

/**
 * The history of `task`, for an agent with a new session. Only the last delivered attempt and the steps after it have
 * their output. `shownKeys` are the steps that have their own section in the prompt.
 */
export function formatTaskHistory(record: RunRecord, task: Task, shownKeys: (string | undefined)[] = []): string {
  const deliverySeq = findLastWorkStep(record, task)?.seq ?? 0;
  const summaries = new Set<string | undefined>();
  const texts: string[] = [];
  let hasDetails = false;
  for (const pastStep of record.history.getTaskSteps(task.id).toReversed()) {
    const report = pastStep.outcome && record.readReport(pastStep.step.key);
    if (!report) continue;
    const isShown = shownKeys.includes(pastStep.step.key);
    const isShownElsewhere = isShown || summaries.has(report.work?.summary);
    if (report.work?.summary) summaries.add(report.work.summary);
    const text = formatEntry(record, task, {
      ...pastStep,
      report,
      isCompact: pastStep.seq < deliverySeq,
      isShownElsewhere,
    });
    if (!text) continue;
    hasDetails ||= !isShown || pastStep.step.submission !== undefined;
    if (texts.push(truncateMiddle(text, texts.length < 2 ? 60_000 : 6000)) === MAX_ENTRY_COUNT) break;
  }
  if (!hasDetails) return '';
  return formatSection(
    'What has happened to this task, oldest first',
    ...texts.reverse().map((text, index) => `(${index + 1}) ${text}`),
  );
}

const describeExit = ({ command, exit }: CheckResult): string =>
  `\`${command}\` ${exit === null ? 'reached its time limit' : `exited ${exit}`}.`;

const formatOutput = (check: CheckResult): string =>
  paragraphs(`${describeExit(check)} Its whole output is in ${check.log}.`, formatPromptCodeBlock(check.output));

/** Only a failed check has its output. */
export const formatCheckResults = (checks: CheckResult[] = []): string =>
  paragraphs(...checks.map((check) => (check.exit === 0 ? describeExit(check) : formatOutput(check))));

function formatFailedChecks({ report: { checks = [] }, isCompact }: Entry): string {
  const failedChecks = checks.filter(({ exit }) => exit !== 0);
  return isCompact ? failedChecks.map(describeExit).join('\n') : formatCheckResults(failedChecks);
}

function formatEntry(record: RunRecord, task: Task, entry: Entry): string | false | undefined {
  const { outcome, checks = [] } = entry.report;
  switch (entry.step.kind) {
    case 'execute':
    case 'debug':
      return formatAttemptEntry(record, task, entry);
    case 'poll':
      if (outcome.result === 'blocked') return paragraphs(INVALID_CONDITION_ENTRY, formatFailedChecks(entry));
      // The condition's output may be the awaited result.
      return (
        outcome.result === 'done' &&
        paragraphs(
          'The awaited condition came true.',
          !entry.isCompact && formatPromptCodeBlock(truncateMiddle(checks.at(-1)?.output ?? '', 2000)),
        )
      );
    case 'check':
      return !entry.isShownElsewhere && prependLabel('The checks failed:', formatFailedChecks(entry));
    case 'review':
      return formatReviewEntry(entry);
    case 'restack':
      return paragraphs(
        entry.step.isUpstreamChanged && outcome.result === 'done' && RESTACK_ENTRY,
        formatMergeEntry(record, task, entry),
        !entry.isCompact && formatConflictPatch(entry),
      );
    default:
      return formatMergeEntry(record, task, entry);
  }
}

/** The patch may be truncated, and omits binary files. The worktree lacks those edits too, so their commit is named. */
function formatConflictPatch({ step, report: { conflictPatch } }: Entry): string | undefined {
  if (!conflictPatch) return undefined;
  return paragraphs(
    prependLabel(CONFLICT_PATCH_LABEL, formatPromptCodeBlock(conflictPatch, 'diff')),
    `\`git diff --binary ${step.base} ${step.commit}\` shows the task's whole earlier change.`,
  );
}

function formatAttemptEntry(record: RunRecord, task: Task, entry: Entry): string | undefined {
  const { step, isCompact, isShownElsewhere } = entry;
  const { outcome, work, problem = '' } = entry.report;
  if (outcome.result === 'timeout')
    return 'An attempt was stopped for taking too long or going silent. Its edits were kept.';
  if (!work && !problem) return undefined;
  const quote = (text: string) =>
    formatPromptCodeBlock(isCompact ? truncateMiddle(text, MAX_COMPACT_TEXT_LENGTH) : text);
  const summary = !isShownElsewhere && work?.summary;
  const reason = work?.blocked?.reason !== work?.summary && work?.blocked?.reason;
  return paragraphs(
    step.submission ? SUBMISSION_ENTRY : `The ${step.agent?.role} ended with: ${outcome.result}`,
    quote(paragraphs(summary, reason, prependLabel('Needs:', work?.blocked?.needs))),
    prependLabel('What went wrong:', quote(problem.replace(formatFinalMessage(work?.summary), ''))),
    outcome.result === 'waiting' && `It waited for ${JSON.stringify(work?.wait)}. That wait is now over.`,
    outcome.result === 'waiting' &&
      (outcome.order
        ? formatJobHistoryEntry(record, step.key, isCompact)
        : describeInterruptedWait(record, task, entry)),
  );
}

function formatReviewEntry({ step, report: { verdict, disputes = [] }, isShownElsewhere }: Entry): string | undefined {
  if (!verdict) return undefined;
  const withdrawals = disputes
    .filter(({ decision }) => decision === 'withdrawn')
    .map(({ finding, reason }) => truncateMiddle(`${finding}\nReason: ${reason}`, MAX_COMPACT_TEXT_LENGTH));
  const lines = [
    `The ${step.agent?.role}'s verdict: ${verdict.verdict}`,
    !isShownElsewhere && verdict.verdict !== 'approve' && formatCompactFindings(verdict),
    prependLabel('It withdrew, after a dispute:', formatPromptBullets(withdrawals)),
  ];
  return lines.filter(Boolean).join('\n');
}

/** `retry` ends a wait whether or not its time has come or its condition holds. */
function describeInterruptedWait({ history }: RunRecord, task: Task, { seq, outcome }: StepRecord): string | false {
  const laterSteps = history.getTaskSteps(task.id).filter((pastStep) => pastStep.seq > seq);
  const nextAgentStep = laterSteps.find(({ step }) => step.agent);
  const polls = laterSteps.filter((pastStep) => pastStep.seq < (nextAgentStep?.seq ?? Infinity));
  const hadEnded = outcome?.until
    ? (nextAgentStep?.startedAt ?? Infinity) >= outcome.until
    : polls.some((poll) => poll.outcome?.result === 'done' || poll.outcome?.result === 'blocked');
  return !hadEnded && 'A person ended it early, so what it waited for may not have happened.';
}

function formatMergeEntry(record: RunRecord, task: Task, entry: Entry): string | undefined {
  const { seq, report, isCompact } = entry;
  const rejection = findMergeRejection(report.outcome, task.id);
  if (!rejection) return undefined;
  const conflicts = report.conflicts?.[task.id] ?? [];
  const isApprovedSince = record.history
    .getTaskSteps(task.id)
    .some((pastStep) => pastStep.seq > seq && isTaskVerdict(pastStep) && pastStep.outcome?.result === 'approve');
  const otherTasks = prependLabel(
    'That work:',
    !isApprovedSince && formatConflictingTasks(record, task, entry, conflicts),
  );
  if (rejection.why === 'checks') {
    return paragraphs(
      'The checks failed once the change was combined with work that landed first.',
      otherTasks,
      !isCompact && 'The working directory was moved to that combination. Both must work; do not undo what landed.',
      formatFailedChecks(entry),
    );
  }
  return paragraphs(
    `The change met a merge conflict with work that landed first, in:\n${formatPromptBullets(conflicts)}`,
    otherTasks,
    !isCompact &&
      'The working directory was moved onto the new base, with the conflict left in. Resolve each file so that both sides keep their intent, and remove every conflict marker. A binary or deleted file has no markers: decide it yourself.',
  );
}
