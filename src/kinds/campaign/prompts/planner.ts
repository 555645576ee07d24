import type { StepRecord } from '../../../engine/history.ts';
import { listCustomRoles } from '../../../engine/roles.ts';
import type { Step } from '../../../engine/steps.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import {
  assemblePrompt,
  buildReplyRules,
  buildWorkspaceSection,
  formatConfiguredChecks,
} from '../../../runtime/prompts/common.ts';
import { formatVerdict, formatVerdictSeries } from '../../../runtime/prompts/findings.ts';
import {
  formatPromptBullets,
  formatPromptCodeBlock,
  formatSection,
  paragraphs,
  prependLabel,
  truncateItems,
} from '../../../runtime/prompts/layout.ts';
import { formatCheckResults } from '../../../runtime/prompts/task-history.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { listUnfinishedPhases, toPlanDocument } from '../config/remaining-plan.ts';
import { formatCompletedWork, formatRemainingTasks } from './result.ts';

export function buildPlannerPrompt(record: RunRecord, step: Step): string {
  const { state, spec } = record;
  const planningSteps = listCurrentPlanningSteps(record);
  const lastPlan = planningSteps.findLast(
    (pastStep) => pastStep.step.kind === 'plan' && pastStep.outcome?.result === 'done',
  )?.step.key;
  const lastAttempt = planningSteps.findLast((pastStep) => pastStep.step.kind === 'plan' && pastStep.outcome);
  return assemblePrompt(record, step, {
    introduction: PLANNER,
    instructions: [
      formatSection('First decide whether you can plan', CLARIFICATION_GUIDELINES),
      formatSection(
        'How to plan',
        PLANNING_GUIDELINES,
        `Up to ${spec.config.parallel} tasks run at once.`,
        spec.repos.length > 1 &&
          `Each task changes one repository, named in \`repo\`: ${spec.repos.map(({ name }) => name).join(', ')}.`,
        describeTaskRoles(record),
      ),
      formatSection(
        'Your reply',
        'Either `questions`, or `phases` with `design_notes`, `glossary`, `acceptance` and `risks`.',
        buildReplyRules(record),
      ),
    ],
    details: [
      buildPlanningContext(record),
      state.phases.length > 0 &&
        'Give new tasks and phases ids that the campaign has not used. They may depend on tasks that have landed.',
      buildWorkspaceSection(record, step),
      formatSection('Your last plan, which was not taken', lastPlan && formatPlan(record, lastPlan)),
      formatPreviousPlanReviews(record),
      lastAttempt?.outcome?.result === 'failed' &&
        formatSection(
          'Your last reply could not be used. Repair this',
          formatPromptCodeBlock(truncateMiddle(record.readReport(lastAttempt.step.key)?.problem ?? '', 120_000)),
        ),
    ],
  });
}

/** The context shared by the planner and the plan reviewer: the result so far and the purpose of the plan. */
export function buildPlanningContext(record: RunRecord): string {
  const { state, history } = record;
  const purpose = state.planning?.purpose;
  const gate = history.runSteps.findLast(
    (pastStep) =>
      ['milestone', 'recheck', 'accept'].includes(pastStep.step.kind) && pastStep.outcome?.result === 'rework',
  );
  const gaps = purpose === 'gaps' && record.readReport(gate?.step.key)?.verdict;
  const baselineFailures = Object.keys(state.repos)
    .map((repo) =>
      history.runSteps.findLast((pastStep) => pastStep.step.kind === 'baseline' && pastStep.step.repo === repo),
    )
    .flatMap(
      (pastStep) =>
        (purpose === 'start' &&
          pastStep?.outcome?.result === 'failed' &&
          record.readReport(pastStep.step.key)?.checks) ||
        [],
    );
  return paragraphs(
    formatSection(
      'Checks',
      formatConfiguredChecks(record),
      baselineFailures.length > 0 && paragraphs(FAILING_BASELINE_INSTRUCTIONS, formatCheckResults(baselineFailures)),
    ),
    formatCompletedWork(record, state.phases),
    gaps &&
      formatSection(
        'What this plan is for',
        `The ${gate?.step.agent?.role ?? 'checks'} found gaps in the result so far. The plan closes these gaps and does nothing else.`,
        formatVerdict(gaps),
        prependLabel('These tasks are planned already, and run afterwards:', formatRemainingTasks(record)),
      ),
    purpose === 'replan' &&
      formatSection(
        'What this plan is for',
        'The person asked for a new plan, for the reason given above. What has landed stays. The plan covers all that is still needed.',
        formatUnfinishedTasks(record),
      ),
  );
}

/** Empty unless the user defined a role. */
function describeTaskRoles({ spec: { config } }: RunRecord): string {
  const describeRole = (role: string) => {
    const { agent, model, effort, description } = config.roles[role]?.[0] ?? {};
    const settings = [agent, model, effort && `effort ${effort}`].filter(Boolean).join(', ');
    return `\`${role}\` (${settings})${description ? `: ${description}` : ''}`;
  };
  return prependLabel(
    `A task is done by ${describeRole('executor')}, unless its \`role\` names one of these. Choose a cheaper one only for routine work, since a failed attempt costs more than it saves:`,
    formatPromptBullets(listCustomRoles(config.roles).map(describeRole)),
  );
}

/** Started tasks come first, because only they have work to lose. */
function formatUnfinishedTasks(record: RunRecord): string {
  const entries = listUnfinishedPhases(record)
    .flatMap(({ id, tasks }) => tasks.map((task) => ({ phase: id, task, isStarted: isStarted(record, task.id) })))
    .sort((a, b) => Number(b.isStarted) - Number(a.isStarted))
    .map(({ phase, task, isStarted }) => `${phase}, ${isStarted ? 'started' : 'not started'}: ${JSON.stringify(task)}`);
  return prependLabel(
    'These tasks are unfinished. One that the plan repeats with every field unchanged keeps its agent and its edits, so repeat exactly each one that is still right. One that is changed starts again, and one that is left out is dropped:',
    formatPromptBullets(truncateItems(entries, 150, 'see plan.md in the record')),
  );
}

const isStarted = ({ state }: RunRecord, id: string): boolean => state.tasks[id]?.base !== undefined;

export function formatPreviousPlanReviews(record: RunRecord): string {
  const verdicts = listCurrentPlanningSteps(record)
    .filter((pastStep) => pastStep.step.kind === 'plan_review' && pastStep.outcome?.result !== 'approve')
    .flatMap((pastStep) => record.readReport(pastStep.step.key)?.verdict ?? []);
  return formatSection('What the plan reviewer found in earlier drafts', formatVerdictSeries(verdicts));
}

export function formatPlan(record: RunRecord, key: string): string {
  const json = JSON.stringify(toPlanDocument(record.readPlan(key), record.spec.repos.length), null, 1);
  return json.length > 200_000
    ? `It is too long to show. Read ${record.paths.plan(key)}.`
    : formatPromptCodeBlock(json, 'json');
}

function listCurrentPlanningSteps({ history }: RunRecord): StepRecord[] {
  return history.runSteps.slice(history.runSteps.findLastIndex((pastStep) => pastStep.step.kind === 'adopt') + 1);
}

const PLANNER = `You are the planner of a campaign. Coding agents will carry out your plan for hours with nobody watching, each task in a fresh context and its own copy of the repository. Read the repository before you plan, so that every path, command and interface that you name is real. You cannot change it.`;

const CLARIFICATION_GUIDELINES = `You need to know what success is, what the constraints are, and what is in and out of scope. Most of that can be read from the objective and the repository. If one of them is missing and a wrong guess would waste the work, do not guess: reply with \`questions\` alone. Ask them all at once, each answerable in a sentence, with the answer that you would suggest. Do not ask what you can look up, what has been answered, or what any sensible choice would settle.`;

const PLANNING_GUIDELINES = formatPromptBullets([
  'Use as few tasks as the work needs. A task is one coherent change that an agent can finish and test in a sitting, tests and docs included. A small objective is one task.',
  'Each task lands alone and must leave all the checks passing. Never split a failing test from its fix, or a changed interface from its callers.',
  "An executor sees the objective, the design notes, the glossary, the risks, its own task and its dependencies' summaries. Of the tasks that run beside it, it sees only titles and files. Write each `goal` in full, and spell out any interface that two tasks share in both.",
  '`acceptance` lists outcomes that a reviewer can confirm by reading or running something, failure cases included. `verify` takes only commands that add to the configured checks and will exist by then.',
  "Every landed task's `verify` runs again on a clean checkout of the final result. If a task deliberately changes what an earlier task's `verify` tests, name that task in `supersedes`. Never use it to excuse a regression.",
  '`files` holds globs of what the task will change. Tasks that may run together should not share files. Use `depends_on` where one needs the result of another, and nowhere else: each dependency costs parallelism.',
  'Settle shared files first. Find the files that several tasks would edit, such as an index of exports, a registry, a schema, a manifest or a changelog. Give each to one task: a first one that adds the shared types, entries and dependencies, or a last one that connects the parts. Each conflict costs two more calls.',
  'Phases run one after another, and an architect reviews each. Start a new phase only where that review is worth the wait.',
  'A task of `kind: research` changes nothing, and delivers the files named in `artifacts` to the tasks that depend on it.',
  'Use ids such as P01 and T001, unique in the whole plan. Give `estimate_minutes`, so that long chains start first.',
  'In `design_notes`, pass on what you learned, so that no executor has to explore again: where things are, which file to imitate, the conventions, how to run one test, and your design decisions. Give at most 15, each a sentence or two with real paths, and repeat none that is given already.',
  'The `glossary` goes to every agent. Fix there the names and terms that two of them could otherwise choose differently.',
  'The top-level `acceptance` says what must hold for the whole objective. Put your assumptions in `risks`.',
]);

const FAILING_BASELINE_INSTRUCTIONS = `They fail on the base. No change lands until they all pass, so one first task must make them pass, and every other must come after it.`;
