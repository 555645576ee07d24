import type { ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { LandRunInput, landRun } from '../../app/commands/land-run.ts';
import { followUpRun } from '../../app/commands/request-task.ts';
import { ResumeRunInput } from '../../app/commands/resume-run.ts';
import { SendControlInput } from '../../app/commands/send-control.ts';
import { SubmitTaskInput } from '../../app/commands/submit-task.ts';
import { type CallerContext, parseInput, type RunUninterrupted } from '../../app/context.ts';
import { GetDiffInput, getDiff } from '../../app/queries/get-diff.ts';
import { getPlanPage } from '../../app/queries/get-plan-page.ts';
import { getRunStatus } from '../../app/queries/get-run-status.ts';
import { GetTaskDetailsInput, getTaskDetails } from '../../app/queries/get-task-details.ts';
import { getSummaryJson, listRuns } from '../../app/queries/list-runs.ts';
import { WaitForRunInput, waitForRun } from '../../app/queries/wait-for-run.ts';
import { ControlInput, dispatchControl, FollowupInput } from '../controls.ts';
import { callStartRun, StartRunToolInput } from './start-run.ts';

/** Leaves time to reply within the 60 s after which many clients cancel a call. */
const MAX_WAIT_MS = 50_000;

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  title: string;
  description: string;
  annotations: ToolAnnotations;
  inputSchema: Input;
  handle(context: CallerContext, input: z.output<Input>, runUninterrupted: RunUninterrupted): Promise<object>;
}

const defineTool = <Input extends z.ZodObject>(tool: Tool<Input>): Tool => tool;

const READ_ONLY = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
/** `openWorldHint` is set because agents make paid calls, and a result may be pushed to a remote. */
const ADDITIVE = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: true };

const RunInput = z.strictObject({ id: z.string().describe("The run's id, or a unique prefix") });
const createOffsetSchema = (key: string) =>
  z.int().min(0).optional().describe(`How many of \`${key}\` to skip, to continue a truncated result`);

const OTHER_COMMANDS = ['resume', 'replan', 'revert', 'takeover', 'submit', 'update', 'abort'] as const;

/** `ControlInput` as one object, because model APIs reject a union at the root. */
const FlatControlInput = z.strictObject({
  ...ResumeRunInput.omit({ config: true }).shape,
  ...SubmitTaskInput.shape,
  ...SendControlInput.shape,
  command: z.enum([...SendControlInput.shape.command.options, ...OTHER_COMMANDS]),
});

export const TOOLS: Record<string, Tool> = {
  start_run: defineTool({
    title: 'Start a run',
    description:
      "Start a run, which spends the user's money, and return its id at once. A campaign plans and builds a goal; " +
      'a loop redoes one task until it passes; a batch puts many items through the same steps; trials compete on a ' +
      'measured number. Show the user a dryRun first. The run continues after this conversation ends.',
    annotations: ADDITIVE,
    inputSchema: StartRunToolInput,
    handle: callStartRun,
  }),
  list_runs: defineTool({
    title: 'List runs',
    description: 'List the runs, most recently active first, with their state, cost and what each needs from a person.',
    annotations: READ_ONLY,
    inputSchema: z.strictObject({ offset: createOffsetSchema('runs') }),
    handle: async (context, { offset }) => ({ runs: (await listRuns(context)).slice(offset).map(getSummaryJson) }),
  }),
  get_run: defineTool({
    title: 'Get a run',
    description: "Get a run's state, questions, needs, cost, branch and tasks, as `codearmy status --json` does.",
    annotations: READ_ONLY,
    inputSchema: RunInput.extend({ offset: createOffsetSchema('tasks') }),
    async handle(context, { id, offset }) {
      const status = await getRunStatus(context, { id });
      return { ...status, tasks: status.tasks.slice(offset) };
    },
  }),
  wait_for_run: defineTool({
    title: 'Wait for a run',
    description:
      'Wait until a run needs a person or ends, for less than a minute. `result` is `question` (give the user ' +
      '`questions` and `needs`, and any `plan` to approve), `stopped` (see `reason`), `ended` (see `state`; only ' +
      '`completed` is success) or `timeout` (the run is still working; call again).',
    annotations: READ_ONLY,
    inputSchema: RunInput.extend({
      timeoutMs: z.number().min(0).default(MAX_WAIT_MS).describe(`Values above ${MAX_WAIT_MS} are reduced to it`),
      until: WaitForRunInput.shape.until.describe('With `stop`, ignore questions while other tasks are running'),
      seenSteps: WaitForRunInput.shape.seenSteps.describe(
        'Needs that the user will answer later: the `step` of each, or its `task` if `step` is null',
      ),
    }),
    handle: (context, input) => summarizeWait(context, { ...input, timeoutMs: Math.min(input.timeoutMs, MAX_WAIT_MS) }),
  }),
  get_task: defineTool({
    title: 'Get a task',
    description: "Get a task's goal, attempts, checks, review findings and cost, as `codearmy show --json` does.",
    annotations: READ_ONLY,
    inputSchema: RunInput.extend({ task: GetTaskDetailsInput.shape.task, offset: createOffsetSchema('attempts') }),
    async handle(context, { offset, ...input }) {
      const details = await getTaskDetails(context, input);
      return { ...details, attempts: details.attempts.slice(offset) };
    },
  }),
  get_diff: defineTool({
    title: 'Get a diff',
    description:
      "Get the diff of a run's result, or of one `task`, or of one `attempt` of it. For a large diff, list the " +
      "files with `stat`, then request `paths` (git pathspecs, relative to the repository's root).",
    annotations: READ_ONLY,
    inputSchema: GetDiffInput.omit({ exact: true }).strict(),
    handle: getDiff,
  }),
  send_control: defineTool({
    title: 'Control a run',
    description: [
      'Send a control, and return once the run has recorded it. The commands, with their arguments:',
      "answer (message, task if a task asked): pass on the user's answer",
      'steer (message, task?, now?): add an instruction; `now` interrupts running agents',
      'approve (task?): accept the plan, or let a task land that is blocked for weakened tests',
      'replan (message): change the remaining plan',
      'retry, cancel (task, message?): try a blocked task again, or drop a task',
      'accept (task): choose the trial to merge',
      'revert (task, message?): undo a landed task',
      "takeover (task): stop a task's agent and check its work out for a person; submit (task, from?) hands it back",
      'update: merge and check new commits of the base branch',
      'pause (now?), resume (budget?, parallel?, allowRedBase?, env?), abort (message?): for the whole run',
      'Approve, cancel, accept, revert, abort or raise a budget only when the user says so.',
    ].join('\n'),
    annotations: { ...ADDITIVE, destructiveHint: true },
    inputSchema: FlatControlInput,
    handle: (context, input) =>
      dispatchControl(context, parseInput(ControlInput, input as z.input<typeof ControlInput>)),
  }),
  followup: defineTool({
    title: 'Add a follow-up task',
    description:
      'Add one task to a live, completed or landed run, from `message` and any line `comments` on its diff. Returns ' +
      "the new task's id at once. `task` names the landed task that the feedback is about. A repeated `requestId` " +
      'adds no second task.',
    annotations: ADDITIVE,
    inputSchema: FollowupInput.strict(),
    handle: followUpRun,
  }),
  land_run: defineTool({
    title: 'Land a result',
    description:
      "Fast-forward the user's branch and checkout to a completed run's result, or with `squash` add it as one " +
      'commit. For a repository given by URL, this pushes. Call it only when the user says so.',
    annotations: { ...ADDITIVE, destructiveHint: true, idempotentHint: true },
    inputSchema: LandRunInput.strict(),
    handle: landRun,
  }),
};

/** Omits the task list, since a model pays for each result and may wait many times. */
async function summarizeWait(context: CallerContext, input: z.input<typeof WaitForRunInput>) {
  const { result, status } = await waitForRun(context, input);
  const { id, state, reason, questions, needs, branch, dir, service, verified, cost_usd, tasks } = status;
  const isPlanPending = needs.some(({ type, task }) => type === 'approval' && task === null);
  return {
    result,
    id,
    state,
    reason,
    questions,
    needs,
    plan: isPlanPending ? getPlanPage(context, { id }) : undefined,
    branch,
    dir,
    service,
    verified,
    cost_usd,
    tasks_done: tasks.filter((task) => task.state === 'done').length,
    tasks_total: tasks.length,
  };
}
