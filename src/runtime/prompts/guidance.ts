import type { History, StepRecord } from '../../engine/history.ts';
import { findTask, isPlannedTask } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import type { Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatNumberedItems, formatPromptBullets, formatSection, prependLabel, truncateItems } from './layout.ts';

type ControlRecord = History['controls'][number];

const AGENT_VISIBLE_COMMANDS = ['steer', 'answer', 'replan', 'retry'];
const MAX_QUESTION_LENGTH = 2000;
const MAX_QUESTION_COUNT = 10;

/** Finding an answer's questions scans the history, and every later prompt needs them. */
const formattedAnswers = new WeakMap<ControlRecord, string>();

/** The lasting instructions of the task's repository, or of all repositories for a step of the run. */
export function buildLastingInstructionsSection({ spec }: RunRecord, step: Step): string {
  const instructions = (spec.instructions ?? []).filter(({ repo }) => !step.task || repo === step.repo);
  return formatSection(
    "The person's lasting instructions",
    instructions.length > 0 && "They apply to every run on the repository. This run's own instructions override them.",
    ...instructions.map(({ repo, text }) => (spec.repos.length > 1 ? prependLabel(`For ${repo}:`, text) : text)),
  );
}

/** The messages that the person sent to this run and that concern `step`. */
export function buildUserGuidanceSection(record: RunRecord, step: Step): string {
  const { state, history } = record;
  const stepTask = findTask(state, step.task);
  const userMessages = history.controls.flatMap((entry) => {
    const { command, message, task: taskId } = entry.control;
    if (!message || !AGENT_VISIBLE_COMMANDS.includes(command)) return [];
    const task = findTask(state, taskId);
    const isAddressed = !taskId || (task !== undefined && task === stepTask);
    if (command !== 'answer') return isAddressed ? message : [];
    // An answer is a decision, so it also binds whoever builds on the task, plans after it or judges the result.
    const isAffected = isAddressed || !stepTask || (task !== undefined && dependsOnTask(state, stepTask, task));
    return isAffected ? formatAnswer(record, entry) : [];
  });
  return formatSection(
    'From the person in charge of this run',
    userMessages.length > 0 && 'Oldest first. Where these differ from the plan or from each other, the newest holds.',
    formatPromptBullets(userMessages),
  );
}

/** Whether `task` depends on `other`, directly or not, follows its phase, or works on the whole result. */
function dependsOnTask(state: RunState, task: Task, other: Task): boolean {
  if (!isPlannedTask(task) || state.phases.some(({ id, finished }) => finished && id === other.phase)) return true;
  const dependencies = new Set(task.needs);
  for (const id of dependencies)
    for (const dependency of findTask(state, id)?.needs ?? []) dependencies.add(dependency);
  return dependencies.has(other.id);
}

function formatAnswer(record: RunRecord, entry: ControlRecord): string {
  const cached = formattedAnswers.get(entry);
  if (cached !== undefined) return cached;
  const { task, message = '' } = entry.control;
  const questions = (task ? undefined : findRunQuestions(record, entry.seq)) ?? listTaskQuestions(record, entry);
  const label = task ? `Answered, for task ${task}:` : 'Answered:';
  const answer = task || questions.length > 0 ? prependLabel(label, message) : message;
  const text = questions.length > 0 ? `Asked:\n${formatNumberedItems(questions)}\n${answer}` : answer;
  formattedAnswers.set(entry, text);
  return text;
}

function findRunQuestions(record: RunRecord, seq: number): string[] | undefined {
  const report = record.readReport(
    record.history.runSteps.findLast((pastStep) => pastStep.seq < seq && pastStep.step.agent)?.step.key,
  );
  return report?.verdict?.verdict === 'needs_human' ? report.verdict.findings : report?.questions;
}

/** The questions of the tasks that were blocked when `control` answered them. */
function listTaskQuestions({ history, state }: RunRecord, { seq, control }: ControlRecord): string[] {
  const taskId = findTask(state, control.task)?.id ?? control.task;
  const lastSteps = new Map<string, StepRecord>();
  for (const pastStep of taskId ? history.getTaskSteps(taskId) : history.steps.values())
    if (pastStep.step.task && pastStep.seq < seq) lastSteps.set(pastStep.step.task, pastStep);
  const questions = [...lastSteps].flatMap(([task, { step, outcome }]) =>
    step.agent && outcome?.result === 'blocked' && outcome.note
      ? `${task}: ${truncateMiddle(outcome.note, MAX_QUESTION_LENGTH)}`
      : [],
  );
  return truncateItems(questions, MAX_QUESTION_COUNT, "see the tasks' progress.md");
}
