import { omitSkippedCommands } from '../../../engine/selectors.ts';
import type { Step } from '../../../engine/steps.ts';
import { quoteValue } from '../../../lib/schema-fields.ts';
import { assemblePrompt, buildReplyRules } from '../../../runtime/prompts/common.ts';
import { SANDBOX_INSTRUCTION, WAITING_INSTRUCTION } from '../../../runtime/prompts/executor.ts';
import { buildOpenFindingsSection, DISPUTE_INSTRUCTION } from '../../../runtime/prompts/findings.ts';
import { buildWorkSection } from '../../../runtime/prompts/inspection.ts';
import { buildJobInstructions } from '../../../runtime/prompts/jobs.ts';
import {
  formatPromptBullets,
  formatPromptCodeBlock,
  formatSection,
  prependLabel,
} from '../../../runtime/prompts/layout.ts';
import { formatCheckResults, formatTaskHistory } from '../../../runtime/prompts/task-history.ts';
import { type LatestReview, listLatestReviews } from '../../../runtime/steps/disputes.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getBatchSpec } from '../files.ts';
import { formatVote } from '../model/item.ts';
import { getCurrentStage, type ItemTask } from '../model/state.ts';
import { renderTemplate } from '../model/template.ts';
import { buildItemSection, getItemQueue, getTemplateValues } from './values.ts';

export function buildStagePrompt(record: RunRecord, step: Step, task: ItemTask): string {
  const { name, isLast } = getCurrentStage(record.state, task);
  const { prompt = '' } = getItemQueue(record, task).stages.find((stage) => stage.name === name) ?? {};
  const hasHistory = task.item.lastFailureStepKey !== undefined || task.mergeRejectionCount + task.waitCount > 0;
  // The stage's own prompt has the summaries of earlier stages.
  const earlierStageKeys = Object.entries(task.item.outputs).flatMap(([stage, key]) => (stage === name ? [] : key));
  return assemblePrompt(record, step, {
    introduction: `You are the ${name} of one item in a long batch. Other agents work on other items at the same time, each in its own copy of the repository.`,
    instructions: [
      buildReplySection(record, isLast ? 'Say in `summary` what you did.' : INTERMEDIATE_STAGE_INSTRUCTIONS),
      isLast && buildGateSection(record),
    ],
    details: [
      formatSection('Your job', renderTemplate(prompt, getTemplateValues(record, task))),
      buildItemSection(record, task),
      hasHistory && formatTaskHistory(record, task, earlierStageKeys),
      buildWorkSection(task.inspection),
    ],
  });
}

/** The reviews that the refiner has to settle. They include a passing vote whose score is too low. */
export function listObjections(record: RunRecord, task: ItemTask): LatestReview[] {
  const roles = task.item.requestedChanges?.roles;
  return roles ? listLatestReviews(record, task).filter(({ role }) => roles.includes(role)) : [];
}

export function buildRefinerPrompt(record: RunRecord, step: Step, task: ItemTask): string {
  const { prompt, sections } = getBatchSpec(record).refiner;
  const objections = listObjections(record, task);
  const votes = (task.panel?.votes ?? []).filter(({ role }) => task.item.requestedChanges?.roles.includes(role));
  const { problem = '', checks } = record.readReport(task.item.lastFailureStepKey) ?? {};
  const shownKeys = [...objections.map(({ key }) => key), ...Object.values(task.item.outputs)];
  return assemblePrompt(record, step, {
    introduction: `You are the refiner of one item in a long batch. A panel has read it, and some members object. Make the smallest fix that settles their objections, and leave all else as it is. Change at most ${sections} sections: a section is the text under one Markdown heading, or one place in any other file. A larger fix is dropped.`,
    instructions: [
      buildReplySection(record, 'Say in `summary` which sections you changed.', DISPUTE_INSTRUCTION),
      buildGateSection(record),
    ],
    details: [
      formatSection('Your job', renderTemplate(prompt, getTemplateValues(record, task))),
      buildItemSection(record, task),
      formatSection('The objections', formatPromptBullets(votes.map(formatVote))),
      buildOpenFindingsSection(objections),
      task.waitCount > 0
        ? formatTaskHistory(record, task, shownKeys)
        : formatSection(
            'Why the last fix was turned back',
            formatPromptCodeBlock(problem),
            formatCheckResults(checks?.filter(({ exit }) => exit !== 0)),
          ),
      buildWorkSection(task.inspection),
    ],
  });
}

const INTERMEDIATE_STAGE_INSTRUCTIONS =
  'Later stages are given your `summary` and nothing else of this conversation, so put your whole result in it. Leave the output file to them.';

function buildGateSection(record: RunRecord): string {
  const { commands, lines, forbidden } = getBatchSpec(record).gate;
  const bounds = [lines.min && `at least ${lines.min}`, lines.max && `at most ${lines.max}`].filter(Boolean);
  return formatSection(
    'The gate that your work must pass',
    bounds.length > 0 && `The output must have ${bounds.join(' and ')} lines.`,
    forbidden.length > 0 &&
      `None of these may appear in a file or its name, in any case: ${forbidden.map(quoteValue).join(', ')}`,
    prependLabel(
      'codearmy runs these, and each must exit 0:',
      formatPromptBullets([...omitSkippedCommands(record.state, record.spec.repos[0]).verify, ...commands]),
    ),
  );
}

const buildReplySection = (record: RunRecord, summary: string, disputeInstruction?: string): string =>
  formatSection(
    'How to work, and your reply',
    'Edit files in the working directory and leave them there. codearmy commits all that is not ignored, so remove scratch files, and do not commit. Touch only what this item needs: a file that other items also change will conflict.',
    record.spec.config.sandbox && SANDBOX_INSTRUCTION,
    `Give \`status\`: \`done\`; \`unchanged\` if the output needed no change; \`failed\` if another try might work; or \`blocked\`, with the reason, if this item cannot be done at all. ${summary}`,
    `Or give ${WAITING_INSTRUCTION}`,
    disputeInstruction,
    buildJobInstructions(record),
    buildReplyRules(record),
  );
