import { mergePlanCriteria } from '../../../engine/plan.ts';
import { listTasks } from '../../../engine/progress.ts';
import { getRepo } from '../../../engine/selectors.ts';
import type { Step } from '../../../engine/steps.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import {
  assemblePrompt,
  buildReplyRules,
  buildWorkspaceSection,
  formatConfiguredChecks,
  READ_ONLY_INSTRUCTION,
} from '../../../runtime/prompts/common.ts';
import { FINDING_INSTRUCTION, formatVerdictSeries } from '../../../runtime/prompts/findings.ts';
import {
  formatNumberedItems,
  formatPromptBullets,
  formatSection,
  prependLabel,
  truncateItems,
} from '../../../runtime/prompts/layout.ts';
import { listApprovalFindings, listTaskApprovalFindings } from '../../../runtime/reports/review-findings.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { formatCompletedWork, formatRemainingTasks } from './result.ts';

/** Builds the prompt of the architect (after a phase) or the acceptor (after the last phase). */
export function buildGatePrompt(record: RunRecord, step: Step): string {
  const { state, history } = record;
  const isFinal = step.kind === 'accept';
  const plans = record.readAdoptedPlans();
  const finished = state.phases.filter((phase) => phase.finished);
  const phase = finished.at(-1);
  const phaseGoal = plans.flatMap((plan) => plan.phases).findLast(({ id }) => id === phase?.id)?.goal;
  const previousVerdicts = history.runSteps
    .filter((pastStep) => pastStep.step.kind === step.kind && pastStep.outcome?.result === 'rework')
    .flatMap((pastStep) => record.readReport(pastStep.step.key)?.verdict ?? [])
    .slice(-3);
  const diffs = Object.entries(step.tips).map(
    ([name, tip]) => `${name}: \`git diff ${getRepo(state, name).base} ${tip}\``,
  );
  return assemblePrompt(record, step, {
    introduction: isFinal ? ACCEPTOR : ARCHITECT,
    instructions: [
      formatSection(
        'How to judge',
        isFinal ? ACCEPTANCE_GUIDELINES : PHASE_REVIEW_GUIDELINES,
        formatConfiguredChecks(record),
      ),
      formatSection('Your reply', VERDICT, FINDING_INSTRUCTION, buildReplyRules(record)),
    ],
    details: [
      formatSection('What must hold for the whole objective', formatNumberedItems(mergePlanCriteria(plans).acceptance)),
      !isFinal &&
        formatSection(
          `The phase that has just ended: ${phase?.id}`,
          phase?.title,
          phaseGoal !== phase?.title && phaseGoal,
        ),
      formatCompletedWork(record, finished),
      isFinal && buildApprovalFindingsSection(record),
      formatSection('Tasks still to come', formatRemainingTasks(record)),
      formatSection('Gaps found earlier at this gate', formatVerdictSeries(previousVerdicts)),
      buildWorkspaceSection(record, step, prependLabel("The campaign's whole change:", formatPromptBullets(diffs))),
    ],
  });
}

const MAX_FINDING_COUNT = 100;

function buildApprovalFindingsSection(record: RunRecord): string {
  const findings = [
    ...listApprovalFindings(record, record.history.runSteps),
    ...listTasks(record.state).flatMap((task) =>
      listTaskApprovalFindings(record, task).map((finding) => `${task.id}: ${finding}`),
    ),
  ].map((finding) => truncateMiddle(finding, 1000));
  return formatSection(
    'Notes of reviewers who approved',
    findings.length > 0 && 'Nobody was asked to fix these. Check whether any is a real gap in the objective.',
    formatPromptBullets(truncateItems(findings, MAX_FINDING_COUNT, "see the tasks' reviews/")),
  );
}

const ARCHITECT = `You are the architect of a campaign in which many agents work in parallel. A phase has ended, and the next will build on it. Each task was looked at alone; you are the first to see them together. The working directory holds the result so far; ${READ_ONLY_INSTRUCTION}`;

const ACCEPTOR = `You are the acceptor of a campaign in which many agents worked in parallel. If you approve, the person is told that their objective is achieved, and they will rely on that. The working directory holds the result; ${READ_ONLY_INSTRUCTION}`;

const PHASE_REVIEW_GUIDELINES = formatPromptBullets([
  'Judge the phase against its own goal. What a later task will do is not a gap.',
  'Look at the joints: interfaces that do not match, the same thing built twice, parts that nothing calls, words used against the glossary.',
  'Ask whether the tasks to come can be built on this as it stands.',
]);

const ACCEPTANCE_GUIDELINES = formatPromptBullets([
  'Judge against the objective as the person wrote it, not only the plan: a plan can miss part of it. List each requirement and constraint as a criterion.',
  "Read every task's progress.md and reviews, for doubts that were raised and never settled. Then read the result itself: the records are claims.",
  'Use the result as its user would, wherever you can, and look for parts that were built but never connected.',
  'Do not ask for work that the person cancelled, but say in your summary what its absence means.',
  'Do not ask for more than the objective does.',
]);

const VERDICT = `Fill in \`criteria\` with your own evidence, then give the \`verdict\`: \`approve\`, or \`rework\` if there is a real gap. Your findings go to the planner, who turns them into tasks.`;
