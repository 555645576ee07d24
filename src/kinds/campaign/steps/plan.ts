import { isDeepStrictEqual } from 'node:util';
import picomatch from 'picomatch';
import * as z from 'zod';
import { paginate } from '../../../engine/paginate.ts';
import type { PlanTask } from '../../../engine/plan.ts';
import { PlannerReply } from '../../../engine/replies.ts';
import { findTask } from '../../../engine/selectors.ts';
import type { TaskOutline } from '../../../engine/steps.ts';
import { formatValidationIssue } from '../../../lib/schema-fields.ts';
import { writeJson } from '../../../platform/fs/json-file.ts';
import { callAgent } from '../../../runtime/steps/agent-call.ts';
import type { StepHandler } from '../../../runtime/steps/context.ts';
import { createFailureReport, readReply } from '../../../runtime/steps/reply.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { MASK, SECRET_IN_COMMAND } from '../../../store/secrets.ts';
import { parsePlan } from '../model/parse-plan.ts';
import { createPlanContext, validateNewTaskIds } from '../model/plan-context.ts';
import { buildPlannerPrompt } from '../prompts/planner.ts';

const MAX_SCOPES = 20;
const PlanOrQuestions = z.looseObject({ questions: z.array(z.string()).optional() });

export const runPlanStep: StepHandler = async (context) => {
  const { record, step, secrets } = context;
  const answer = await callAgent(context, {
    commit: context.tip,
    reply: PlannerReply,
    prompt: () => buildPlannerPrompt(record, step),
  });
  const replyResult = readReply(answer, PlanOrQuestions);
  if ('errorMessage' in replyResult) return createFailureReport(replyResult.errorMessage);
  const { questions = [], ...draft } = secrets.redactAll(replyResult.reply);
  if (questions.length > 0) return { questions, outcome: { result: 'questions', note: questions.join(' ') } };

  const planContext = createPlanContext(record.state, record.state.planning?.purpose === 'replan');
  const parsed = parsePlan(draft, { author: 'planner', ...planContext });
  const errors =
    'plan' in parsed
      ? validateNewTaskIds(record.state, parsed.plan, planContext.unfinishedIds)
      : parsed.errors.map(formatValidationIssue);
  if ('errors' in parsed || errors.length > 0) {
    const note = `The plan is not valid:\n${errors.join('\n')}`;
    return {
      problem: `${note}\n\nThe reply was:\n${JSON.stringify(draft).slice(0, 100_000)}`,
      outcome: { result: 'failed', note },
    };
  }
  const commands = parsed.plan.phases.flatMap((phase) => phase.tasks).flatMap((task) => task.verify);
  if (commands.some((command) => command.includes(MASK))) return createFailureReport(SECRET_IN_COMMAND);
  await writeJson(record.paths.plan(step.key), parsed.plan);
  return { outcome: { result: 'done' } };
};

/** Returns one page of the plan's task graph to the workflow. Goals and criteria stay in the plan file. */
export const runAdoptStep: StepHandler = async ({ record, step }) => {
  const { phases } = record.readPlan(step.plan ?? '');
  const page = step.page ?? 0;
  // A task may have landed since the user wrote this plan.
  const isNew = ({ id }: PlanTask) => findTask(record.state, id)?.next !== 'done';
  const pages = paginate(
    phases.flatMap(({ id, title, tasks }) => [
      { id, title },
      ...tasks.filter(isNew).map((task) => createTaskOutline(record, task, id)),
    ]),
  );
  const items = pages[page] ?? [];
  const tasks = items.filter((item) => 'phase' in item) as TaskOutline[];
  return {
    outcome: {
      result: 'done',
      outline: { phases: items.filter((item) => !('phase' in item)), tasks, more: page + 1 < pages.length },
    },
  };
};

/** Whether the run has a task with the same instructions as `planTask`. */
function isTaskUnchanged(record: RunRecord, planTask: PlanTask): boolean {
  const getInstructions = ({ depends_on, estimate_minutes, role, supersedes = [], ...rest }: PlanTask) => [
    supersedes,
    rest,
  ];
  const task = findTask(record.state, planTask.id);
  return task !== undefined && isDeepStrictEqual(getInstructions(record.getPlanTask(task)), getInstructions(planTask));
}

function createTaskOutline(record: RunRecord, planTask: PlanTask, phase: string): TaskOutline {
  const { id, title, repo, kind, depends_on, files, estimate_minutes, verify, role } = planTask;
  const isUnchanged = isTaskUnchanged(record, planTask);
  const previousNeeds = findTask(record.state, id)?.needs ?? [];
  const directories = files.map((glob) => picomatch.scan(glob).base.replace(/\/$/, ''));
  const scopes = kind === 'research' ? [] : [...new Set(directories)].slice(0, MAX_SCOPES);
  return {
    id,
    phase,
    title,
    repo,
    kind,
    needs: depends_on,
    scopes,
    minutes: estimate_minutes,
    hasOwnChecks: verify.length > 0,
    modelRole: role,
    isUnchanged: isUnchanged || undefined,
    keepsQuestion: (isUnchanged && depends_on.every((need) => previousNeeds.includes(need))) || undefined,
  };
}
