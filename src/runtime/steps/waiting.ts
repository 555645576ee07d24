import { hasResource, listResourceNames } from '../../engine/jobs/job.ts';
import type { WorkReply } from '../../engine/replies.ts';
import type { StepReport } from '../../engine/step-report.ts';
import type { Outcome } from '../../engine/steps.ts';
import { SECRET_IN_COMMAND } from '../../store/secrets.ts';
import type { StepContext } from './context.ts';
import { IDLE_WAIT_ERROR, isIdleWait } from './idle-waits.ts';
import type { InspectedWork } from './inspection/inspect.ts';
import { createPipelineJobRequest } from './pipeline-job.ts';
import { createFailureReport } from './reply.ts';

/** Linux limits one argument to 128 kB, and quoting can lengthen a command. */
const MAX_COMMAND_BYTES = 20_000;

type SavedWork = { commit: string } & Partial<InspectedWork>;

/** Validates a `waiting` reply and creates its report. `saved` is the agent's work so far. */
export async function handleWaitingReply(context: StepContext, work: WorkReply, saved: SavedWork): Promise<StepReport> {
  const outcome = createWaitOutcome(context, work, saved);
  if (typeof outcome === 'string') return createFailureReport(outcome, { work });
  const isIdle = await isIdleWait(context, outcome, saved.commit);
  return isIdle ? createFailureReport(IDLE_WAIT_ERROR, { work }) : { work, outcome };
}

/** Returns an error message if `wait` is invalid. */
function createWaitOutcome(context: StepContext, { wait }: WorkReply, saved: SavedWork): Outcome | string {
  const { record, step, secrets } = context;
  const { time = '', until: condition, job, pipeline } = wait ?? {};
  const command = job?.command ?? condition ?? '';
  if (secrets.values.some((secret) => command.includes(secret))) return SECRET_IN_COMMAND;

  if (job) {
    const { policy } = record.state;
    if (!hasResource(policy, job.resource)) {
      const availableNames = listResourceNames(policy).join(', ');
      return `There is no resource ${JSON.stringify(job.resource)}. These can be used: ${availableNames}.`;
    }
    if (command.trim() === '' || command.includes('\0') || Buffer.byteLength(command) > MAX_COMMAND_BYTES)
      return `A job needs a command of at most ${MAX_COMMAND_BYTES} bytes. Put a longer one in a file.`;
    const { [step.repo]: _, ...otherTips } = step.tips;
    const trees = [[step.repo, saved.commit] as const, ...Object.entries(otherTips)].map(([repo, commit]) => ({
      name: repo,
      repo,
      commit,
    }));
    return { result: 'waiting', note: command, order: { resource: job.resource, trees } };
  }
  if (pipeline) {
    const jobRequest = createPipelineJobRequest(context, pipeline.trim(), saved);
    return typeof jobRequest === 'string' ? jobRequest : { result: 'waiting', note: pipeline, order: jobRequest };
  }
  if (condition) return { result: 'waiting', note: condition };
  // `Date.parse` alone parses "tomorrow at 5" as a date in 2001.
  const until = /^\d{4}-\d\d-\d\d/.test(time) ? Date.parse(time) : 0;
  if (until > 0) return { result: 'waiting', until };
  return 'It replied `waiting` without a valid `wait.time`, `wait.until` or `wait.job`.';
}
