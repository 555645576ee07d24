import { findAgentSpec } from '../../engine/model-role.ts';
import { mergePlanCriteria } from '../../engine/plan.ts';
import type { Step } from '../../engine/steps.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { Block } from '../../lib/markdown.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { buildRequestedChangesSection } from './feedback.ts';
import { buildLastingInstructionsSection, buildUserGuidanceSection } from './guidance.ts';
import { formatPromptBullets, formatSection, paragraphs, prependLabel } from './layout.ts';

/** With the rest of a prompt, this stays under the smallest input limit of the CLIs. */
const MAX_OBJECTIVE_LENGTH = 500_000;
const MAX_BRIEF_LENGTH = 200_000;
const MAX_PLAN_ITEM_COUNT = 40;
const MAX_PLAN_ITEM_LENGTH = 1000;

export interface PromptParts {
  introduction: string;
  /** Like `introduction`, the same for every call of the role in a run: no task, worktree path, commit or counter. */
  instructions: Block[];
  /** What is particular to this call. */
  details: Block[];
}

/** Orders a prompt from its least to its most variable part, so that a provider's prefix cache can hit. */
export function assemblePrompt(record: RunRecord, step: Step, parts: PromptParts): string {
  const { config } = record.spec;
  return paragraphs(
    parts.introduction,
    buildRunContext(record),
    ...parts.instructions,
    formatSection('Standing instructions for your role', step.agent && findAgentSpec(config, step.agent)?.instructions),
    buildLastingInstructionsSection(record, step),
    buildUserGuidanceSection(record, step),
    buildRequestedChangesSection(record, step),
    ...parts.details,
    'Now do what the instructions above ask, and end with your structured reply.',
  );
}

/** The sections that are the same for every role. */
function buildRunContext(record: RunRecord): string {
  const { objective, constraints, config } = record.spec;
  const { glossary, design_notes = [] } = mergePlanCriteria(record.readAdoptedPlans());
  return paragraphs(
    formatSection(
      "The run's objective",
      truncateMiddle(objective, MAX_OBJECTIVE_LENGTH),
      objective.length > MAX_OBJECTIVE_LENGTH && `Read all of it in ${record.paths.record}/campaign.md.`,
    ),
    buildPlanBriefSection(record),
    formatSection(
      'Constraints',
      formatPromptBullets(constraints),
      prependLabel(
        'No task may change these paths. A change to one is refused:',
        formatPromptBullets(config.protected),
      ),
    ),
    formatSection('Glossary', formatPromptBullets(glossary.map(({ term, definition }) => `${term}: ${definition}`))),
    formatSection(
      "The planner's design notes",
      design_notes.length > 0 && 'Start from these instead of exploring again. Where the code differs, the code holds.',
      formatPlanItems(record, design_notes),
    ),
  );
}

/** Formats the design notes or the risks, within fixed limits. The newest plan's items are last, and are kept. */
export function formatPlanItems(record: RunRecord, items: string[]): string {
  const omittedCount = items.length - MAX_PLAN_ITEM_COUNT;
  return paragraphs(
    formatPromptBullets(items.slice(-MAX_PLAN_ITEM_COUNT).map((item) => truncateMiddle(item, MAX_PLAN_ITEM_LENGTH))),
    omittedCount > 0 && `${omittedCount} more are in ${record.paths.record}/plan.md.`,
  );
}

/** The text that came with the latest plan file, unless the objective has it from the start. */
function buildPlanBriefSection(record: RunRecord) {
  const key = record.state.plans.findLast((candidate) => record.readPlan(candidate).brief);
  const brief = key && record.readPlan(key).brief;
  if (!key || !brief || record.spec.objective.includes(brief)) return undefined;
  return formatSection(
    "The current plan's notes, which take precedence over earlier ones",
    truncateMiddle(brief, MAX_BRIEF_LENGTH),
    brief.length > MAX_BRIEF_LENGTH && `Read all of them under \`brief\` in ${record.paths.plan(key)}.`,
  );
}

/** Describes the working directory, and the other paths that the agent can read. It varies with the worktree. */
export function buildWorkspaceSection(record: RunRecord, step: Step, ...extraParts: Block[]): string {
  const { repos } = record.spec;
  const otherRepos = repos.filter(({ name }) => name !== step.repo);
  return formatSection(
    'Where things are',
    ...extraParts,
    otherRepos.length > 0 &&
      prependLabel(
        `Your working directory is the repository "${step.repo}". The run's results so far in the others are here, read-only:`,
        formatPromptBullets(otherRepos.map(({ name }) => `${name}: ${record.paths.worktree(step.slot ?? 0, name)}`)),
      ),
    `The run's record (task notes, reviews, results) is in ${record.paths.record}. You may read it.`,
  );
}

export function formatConfiguredChecks({ spec }: RunRecord): string {
  const lines = spec.repos.map(
    ({ name, verify }) => `${name}: ${verify.map((command) => `\`${command}\``).join(', ') || 'none'}`,
  );
  return prependLabel('The checks that codearmy runs on every change, by repository:', formatPromptBullets(lines));
}

/** For review and planning roles. */
export const READ_ONLY_INSTRUCTION = 'you may read it and run things, but nothing that you change is kept.';

/** Ends the description of every reply. */
export function buildReplyRules(record: RunRecord): string {
  return paragraphs(
    'Nobody is watching this conversation, so a question in prose reaches no one. Only your structured reply is read.',
    record.spec.config.language === 'zh' &&
      'Write the text in your reply in Chinese. Keep field names and fixed values as they are.',
  );
}

/** The prompt for a resumed session, which already contains the task. */
export const buildResumePrompt = (record: RunRecord, step: Step, fullPromptFile: string): string =>
  paragraphs(
    'You were interrupted. The working directory is as you left it, but anything that was running has ended. Look at where things stand, finish the job, and give your structured reply.',
    buildUserGuidanceSection(record, step),
    `Your full instructions, brought up to date, are in ${fullPromptFile}.`,
  );
