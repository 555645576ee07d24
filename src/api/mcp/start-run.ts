import * as z from 'zod';
import { getDryRunJson, StartRunInput, type StartSummary, startRun } from '../../app/commands/start-run.ts';
import type { CallerContext, RunUninterrupted } from '../../app/context.ts';
import { KINDS } from '../../kinds/index.ts';
import { InputError } from '../../lib/errors.ts';
import { summarizeRecord } from '../controls.ts';

/** One object for all kinds, because model APIs reject a union at the root. No option disables the sandbox. */
export const StartRunToolInput = z
  .strictObject({
    objective: z.string().describe('campaign: the goal in full. The agents do not see this conversation'),
    file: z.string().describe('batch, trials: the path of the YAML file. campaign: a file with the objective'),
    plan: z.string().describe('campaign: the path of a plan or task list, which replaces the planner'),
    title: z.string().describe('campaign: a title for reports'),
    constraint: z.array(z.string()).describe('campaign: rules that every agent must follow'),
    approvePlan: z.boolean().describe('campaign: wait for `approve` before the plan is executed'),
    stack: z.boolean().describe('campaign: start a task before its dependencies are reviewed. May cost more calls'),
    name: z.string().describe('loop: the name of the task'),
    requirement: z.string().describe('loop: what to implement'),
    todosFile: z.string().describe('loop: the path of a list of tasks, in place of name and requirement'),
    local: z.boolean().describe('trials: use no GitHub or GitLab project'),
    verify: z.array(z.string()).describe('campaign, loop: checks that must exit 0. Default: configured or detected'),
    parallel: z.int().describe('How many tasks run at once'),
    id: z.string().describe('Names the run. Default: from its title'),
    repo: z
      .union([z.string(), z.array(z.string())])
      .describe('A path or URL, or several for a campaign. Default: the directory in which the client started'),
    base: z.string().describe('The ref to start from. Default: the current branch'),
    budget: z.number().describe('Pause once this many US dollars are spent'),
    pr: z.boolean().describe('Open a pull or merge request'),
    issue: z.string().describe('The number of the issue to report on, and the default objective of a campaign'),
    dryRun: z.boolean().describe('Return the roles, checks, budget and branch, and start nothing'),
  })
  .partial()
  .extend({ kind: StartRunInput.shape.kind.default('campaign') });

/** Returns as soon as the run exists. */
export async function callStartRun(
  context: CallerContext,
  { kind, ...options }: z.output<typeof StartRunToolInput>,
  runUninterrupted: RunUninterrupted,
) {
  const { shape } = (await KINDS[kind].loadStart()).inputSchema as unknown as z.ZodObject;
  const unsupported = Object.keys(options).filter((name) => !(name in shape));
  if (unsupported.length > 0) throw new InputError(`A ${kind} run does not take ${unsupported.join(', ')}.`);
  const acceptsRepoList = shape.repo?.safeParse([]).success;
  const repo = acceptsRepoList && typeof options.repo === 'string' ? [options.repo] : options.repo;

  let notes: StartSummary['notes'] = [];
  const onStart = (summary: StartSummary) => {
    notes = summary.notes;
  };
  const result = await startRun(context, { ...options, kind, repo }, { onStart, runUninterrupted });
  if ('run' in result) return { ...getDryRunJson(result), notes: result.notes };
  const { record } = result;
  return { ...summarizeRecord(record), branch: record.spec.repos[0].branch, dir: record.paths.record, notes };
}
