import { mergePlanCriteria } from '../../engine/plan.ts';
import { isFeedbackTask } from '../../engine/selectors.ts';
import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { listOpenReviews } from '../steps/disputes.ts';
import { selectRegressionTasks } from '../steps/task-checks.ts';
import { assemblePrompt, buildReplyRules, buildWorkspaceSection, formatPlanItems, type PromptParts } from './common.ts';
import { buildOpenFindingsSection, DISPUTE_INSTRUCTION } from './findings.ts';
import { buildWorkSection } from './inspection.ts';
import { buildJobInstructions } from './jobs.ts';
import { formatPromptBullets, formatSection, paragraphs, prependLabel, truncateItems } from './layout.ts';
import { buildRelatedTaskSections } from './related-tasks.ts';
import { buildTaskSection, getResultsDirectory, listTaskCheckCommands } from './task.ts';
import { formatCheckResults, formatTaskHistory } from './task-history.ts';

/**
 * Builds the prompt of the executor or the debugger. Of `kindParts`, the introduction applies to the executor only, and
 * the details replace the sections about related tasks.
 */
export function buildExecutorPrompt(
  record: RunRecord,
  step: Step,
  task: Task,
  commitSection: string,
  kindParts: Partial<PromptParts> = {},
): string {
  const { risks } = mergePlanCriteria(record.readAdoptedPlans());
  const isResearch = task.kind === 'research';
  const reviews = listOpenReviews(record, task);
  return assemblePrompt(record, step, {
    introduction: step.kind === 'execute' ? (kindParts.introduction ?? EXECUTOR_INTRODUCTION) : DEBUGGER_INTRODUCTION,
    instructions: [
      formatSection("The plan's risks and assumptions", formatPlanItems(record, risks)),
      formatSection(
        'Your reply',
        STATUS_INSTRUCTIONS,
        DISPUTE_INSTRUCTION,
        buildJobInstructions(record),
        buildReplyRules(record),
      ),
      ...(kindParts.instructions ?? []),
      formatSection(
        'How to work',
        record.spec.config.sandbox && SANDBOX_INSTRUCTION,
        isResearch ? RESEARCH_INSTRUCTIONS : CODING_INSTRUCTIONS,
      ),
      commitSection,
    ],
    details: [
      buildTaskSection(record, task),
      ...(kindParts.details ?? [buildRelatedTaskSections(record, step, task)]),
      buildWorkspaceSection(
        record,
        step,
        `Your results directory is ${getResultsDirectory(record, task)}.`,
        step.commit &&
          `The working directory already holds earlier work on this task; \`git diff ${step.base}\` shows it. Build on what is sound.`,
      ),
      buildChecksSection(record, step, task),
      formatTaskHistory(
        record,
        task,
        reviews.map(({ key }) => key),
      ),
      buildOpenFindingsSection(reviews),
      buildWorkSection(task.inspection),
      step.kind === 'debug' &&
        formatSection('Why you were called', task.reason?.code === 'question' ? TRIAGE_INSTRUCTION : DEBUG_INSTRUCTION),
    ],
  });
}

function buildChecksSection(record: RunRecord, step: Step, task: Task): string {
  const baseline = record.history.runSteps.findLast(
    (pastStep) => pastStep.step.kind === 'baseline' && pastStep.step.repo === task.repo,
  );
  const hasFailingBase = baseline?.outcome?.result === 'failed' && step.base === baseline.step.tips[task.repo];
  return paragraphs(
    formatSection(
      'Checks',
      prependLabel(
        'Afterwards codearmy runs these itself, and each must exit 0. Run them before you reply:',
        formatPromptBullets(listTaskCheckCommands(record, task)),
      ),
      isFeedbackTask(task) && formatLandedChecks(record, task),
    ),
    hasFailingBase &&
      formatSection(
        'The checks already fail on the base',
        formatCheckResults(record.readReport(baseline.step.key)?.checks),
      ),
  );
}

function formatLandedChecks(record: RunRecord, task: Task): string {
  const commands = selectRegressionTasks(record, task.repo, [task]).flatMap((landedTask) =>
    record.getPlanTask(landedTask).verify.map((command) => `${landedTask.id}: ${command}`),
  );
  return prependLabel(
    'The `verify` commands of landed tasks must pass too. Only if one asserts behaviour that the request asks to ' +
      'change, list its task in `supersedes`; the reviewer must agree:',
    formatPromptBullets(truncateItems(commands, 100, `see ${record.paths.record}/plan.md`)),
  );
}

const EXECUTOR_INTRODUCTION = `You are the executor of one task in a larger run. Other agents do the other tasks at the same time, each in its own copy of the repository. Do this task completely, and only this task. If it was sent back, the end of this prompt says why: settle every point there.`;

const DEBUGGER_INTRODUCTION = `You are the debugger of one task in a larger run. You take over when an attempt at it has failed or is blocked, and you finish it.`;

const DEBUG_INSTRUCTION = `The last attempt failed; the last entry of the history says how. Reproduce the failure, find its cause before you change anything, fix that cause, and then finish whatever the task still lacks. Do not repeat an approach that has already failed.`;

const TRIAGE_INSTRUCTION = `The executor says that it is blocked; the last entry of the history says why. Check that claim. If the repository, its documents or the objective hold the answer, or there is a sound way round that keeps every constraint, finish the task. If only a person can clear it, reply \`blocked\` with one precise question that they can answer without reading the code.`;

const CODING_INSTRUCTIONS = formatPromptBullets([
  "Read the code around your change first, and follow its conventions and the repository's own instructions.",
  'Edit files in the working directory and leave them there. codearmy commits all that is not ignored, so remove scratch files, and do not commit, stash or switch branches.',
  'Test new behaviour. Never make a check pass by weakening, skipping or deleting it: the reviewer is shown every change to tests and check scripts.',
  'Leave no stub or placeholder in place of required work.',
  'Notes, measurements and other files that do not belong in the repository go in your results directory.',
]);

const RESEARCH_INSTRUCTIONS = formatPromptBullets([
  'This is a research task. What you deliver is files in your results directory; nothing in the working directory lands.',
  'Later tasks will act on what you write without checking it. Lead with the conclusion, give the evidence for each claim (a file and line, or a command and its output), and say what you could not find out.',
]);

export const SANDBOX_INSTRUCTION = `You run in a sandbox. The network is open, but you can write only to the working directory, the results directory, temp directories and package caches. Git works on a private copy of the repository: only the files in the working directory are kept, and nothing can be pushed.`;

export const WAITING_INSTRUCTION =
  '`waiting`: something outside must happen first. Give `wait.time` or `wait.until`, and you are called again then, with your edits kept. Prefer this to sleeping or polling.';

const STATUS_INSTRUCTIONS = prependLabel(
  "Give `status`, a `summary` of the task's whole change, earlier attempts included, with what later tasks need to know, and a `self_check` entry for each criterion. Claim only what you saw.",
  formatPromptBullets([
    '`done`: every criterion is met.',
    '`unchanged`: every criterion was met already. Give the evidence; the reviewer must agree.',
    '`blocked`: only a person can supply what is missing, such as access or a decision. Fill in `blocked`.',
    '`failed`: you tried and could not. Say what you learned, for the next attempt.',
    WAITING_INSTRUCTION,
  ]),
);
