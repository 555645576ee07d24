import * as z from 'zod';
import type { Plan } from '../../../engine/plan.ts';
import { isBuiltInRole, listEnabledRoles, type Role } from '../../../engine/roles.ts';
import { InputError } from '../../../lib/errors.ts';
import { joinBlocks } from '../../../lib/markdown.ts';
import { readIssueObjective } from '../../../runtime/launch/forge.ts';
import type { LaunchContext, PreparedRun } from '../../../runtime/launch/prepared-run.ts';
import { resolveRepos } from '../../../runtime/launch/repos.ts';
import { assertNonEmptyOptions, buildRunSpec, StartInput } from '../../../runtime/launch/run-spec.ts';
import { readObjective } from '../config/objective.ts';
import { loadPlan, validatePlan } from '../config/plan-file.ts';
import { describePlanOrigin } from './plan-origin.ts';

export const inputSchema = StartInput.extend({
  objective: z.string(),
  file: z.string(),
  plan: z.string(),
  repo: z.array(z.string()),
  title: z.string(),
  constraint: z.array(z.string()),
  verify: z.array(z.string()),
  parallel: z.number(),
  stack: z.boolean(),
  sandbox: z.boolean(),
  approvePlan: z.boolean(),
  allowRedBase: z.boolean(),
}).partial();

export async function prepareRun(context: LaunchContext, options: z.infer<typeof inputSchema>): Promise<PreparedRun> {
  const { resolvePath } = context;
  assertNonEmptyOptions(options, ['plan']);
  const unvalidatedPlan = options.plan ? loadPlan(resolvePath(options.plan)) : undefined;
  const { issue } = options;
  const isIssueObjective = issue !== undefined && options.objective === undefined && !options.file;
  const argument = isIssueObjective
    ? await readIssueObjective(context.forges, await resolveRepos(context, options, { objective: '' }), issue)
    : options.objective;
  const objective = buildObjective(argument, options.file && resolvePath(options.file), unvalidatedPlan?.brief);
  const definition = await buildRunSpec(context, { kind: 'campaign', objective }, { ...options, isIssueObjective });
  const repos = definition.spec.repos.map(({ name }) => name);
  const roles = listEnabledRoles(definition.spec.config.roles);
  const plan = unvalidatedPlan && validatePlan(unvalidatedPlan, { author: 'user', repos, roles });
  const formatPreview = plan ? undefined : () => ['The planner would write the plan.'];
  const origin = unvalidatedPlan?.origin;
  return {
    ...definition,
    plan,
    isEstimated: true,
    requiredRoles: listRequiredRoles(roles, plan),
    formatPreview,
    startFields: plan && origin && describePlanOrigin(origin, plan),
    previewJson: { planOrigin: origin },
  };
}

/** If `plan` is supplied, the planner runs only if a review finds gaps, and the architect only between phases. */
function listRequiredRoles(roles: Role[], plan: Plan | undefined): Role[] {
  if (!plan) return roles;
  const optionalRoles = ['planner', 'plan_reviewer', ...(plan.phases.length === 1 ? ['architect'] : [])];
  const taskRoles = new Set(plan.phases.flatMap(({ tasks }) => tasks.map(({ role }) => role)));
  return roles.filter((role) => taskRoles.has(role) || (isBuiltInRole(role) && !optionalRoles.includes(role)));
}

function buildObjective(argument: string | undefined, file: string | undefined, brief: string | undefined): string {
  if (argument !== undefined && file)
    throw new InputError('Give the objective as an argument or with --file, not both.');
  const objective = joinBlocks(file ? readObjective(file) : argument?.trim(), brief);
  if (!objective)
    throw new InputError('Say what you want done: codearmy run "your goal", or codearmy run --file goal.md');
  if (Buffer.byteLength(objective) > 2 ** 20)
    throw new InputError("With the plan's own notes, the objective is larger than the limit of 1 MB; shorten them.");
  return objective;
}
