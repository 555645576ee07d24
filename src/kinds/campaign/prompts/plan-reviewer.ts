import type { Step } from '../../../engine/steps.ts';
import { assemblePrompt, buildReplyRules, buildWorkspaceSection } from '../../../runtime/prompts/common.ts';
import { FINDING_INSTRUCTION } from '../../../runtime/prompts/findings.ts';
import { formatPromptBullets, formatSection } from '../../../runtime/prompts/layout.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { buildPlanningContext, formatPlan, formatPreviousPlanReviews } from './planner.ts';

export function buildPlanReviewerPrompt(record: RunRecord, step: Step): string {
  return assemblePrompt(record, step, {
    introduction: PLAN_REVIEWER,
    instructions: [
      formatSection('How to judge', REVIEW_GUIDELINES),
      formatSection('Your reply', VERDICTS, FINDING_INSTRUCTION, buildReplyRules(record)),
    ],
    details: [
      buildPlanningContext(record),
      buildWorkspaceSection(record, step),
      formatPreviousPlanReviews(record),
      formatSection('The plan', step.plan && formatPlan(record, step.plan)),
    ],
  });
}

const PLAN_REVIEWER = `You are the reviewer of a campaign's plan. Once you approve it, coding agents carry it out for hours with nobody watching, each task in a fresh context and its own copy of the repository. A flaw costs least now. Check the plan against the repository, which you may read but not change. Its ids and its dependency graph are already known to be well formed.`;

const REVIEW_GUIDELINES = formatPromptBullets([
  'Coverage: would these tasks, done as written, achieve all that the plan is for, within the constraints, and add nothing that was not asked?',
  'Truth: do the files, interfaces and commands that its tasks and design notes rely on exist, and work as it assumes?',
  'Tasks: could an agent that sees only one task do it, and leave the checks passing? Could a reviewer confirm each criterion?',
  'Order: is a dependency missing or needless? Would tasks that run together edit the same code, or disagree about an interface? Is each shared file given to one task?',
  'Safety: `verify` commands are run as written. Does any do more than check?',
  'If there were earlier drafts: is each earlier finding settled?',
]);

const VERDICTS = formatPromptBullets([
  '`approve`: it would work. It need not be the plan that you would have written.',
  '`rework`: it has a flaw that a planner can fix. A fresh planner gets only your findings.',
  '`needs_human`: the objective is contradictory, impossible or unsafe, or hangs on a decision that only the person can make. Give each question as the `problem` of a finding.',
]);
