import * as z from 'zod';
import { formatTaskStatusReason } from '../../engine/explain.ts';
import type { Language } from '../../engine/explain-messages.ts';
import { listTasks } from '../../engine/progress.ts';
import { isTakenOver } from '../../engine/reducers/takeover.ts';
import { countAttempts } from '../../engine/selectors.ts';
import { listStackedDependencies } from '../../engine/stack.ts';
import { computeTaskStatus } from '../../engine/status.ts';
import type { Task } from '../../engine/task.ts';
import { validateControl } from '../../engine/validate-control.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { readTaskDetails, requireTask } from './get-task-details.ts';
import { openCachedRun } from './record-cache.ts';

const PAGE_SIZE = 100;
const TASK_COMMANDS = ['approve', 'answer', 'retry', 'steer', 'accept', 'revert', 'cancel'] as const;
/** Valid for any unfinished task, but useful only for a blocked one. */
const UNBLOCKING_COMMANDS: string[] = ['answer', 'retry'];

export const RunViewInput = z.object({ id: z.string(), language: z.enum(['en', 'zh']).default('en') });

export const ListRunTasksInput = RunViewInput.extend({
  phase: z.string().optional(),
  search: z.string().default('').describe("Part of a task's id, title or state"),
  page: z.coerce.number<number>().int().min(0).default(0),
});

export function listRunTasks({ home }: CallerContext, input: z.input<typeof ListRunTasksInput>) {
  const { id, language, phase, search, page } = parseInput(ListRunTasksInput, input);
  const record = openCachedRun(home, id);
  const now = Date.now();
  const matchesSearch = (task: Task) =>
    `${task.id} ${task.title} ${computeTaskStatus(record.state, task, now)}`
      .toLowerCase()
      .includes(search.toLowerCase());
  const tasks = listTasks(record.state).filter(
    (task) => (phase === undefined || task.phase === phase) && (search === '' || matchesSearch(task)),
  );
  return {
    total: tasks.length,
    pageCount: Math.ceil(tasks.length / PAGE_SIZE),
    tasks: tasks.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map((task) => summarizeTask(record, task, language)),
  };
}

export const GetTaskViewInput = RunViewInput.extend({ task: z.string() });

/** `show --json`, with the reason in `language`, and the controls that the task accepts. */
export function getTaskView({ home }: CallerContext, input: z.input<typeof GetTaskViewInput>) {
  const { id, task, language } = parseInput(GetTaskViewInput, input);
  const record = openCachedRun(home, id);
  return { ...readTaskDetails(record, task), ...summarizeTask(record, requireTask(record, task), language) };
}

export function summarizeTask({ model, state }: RunRecord, task: Task, language: Language) {
  const { id, title, phase, needs } = task;
  return {
    id,
    title,
    phase,
    needs,
    stackedOn: listStackedDependencies(state, task),
    state: computeTaskStatus(state, task, Date.now()),
    reason: formatTaskStatusReason(state, task, language, Date.now()),
    attemptCount: countAttempts(task),
    isTakenOver: isTakenOver(task),
    canTakeOver: !validateControl(model, state, { command: 'takeover', task: id }),
    /** The controls that the run would accept for this task. */
    commands: TASK_COMMANDS.filter(
      (command) =>
        (task.next === 'blocked' || !UNBLOCKING_COMMANDS.includes(command)) &&
        (task.next !== 'cancelled' || command === 'accept') &&
        !validateControl(model, state, { command, task: id }),
    ),
  };
}
