import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { resolveAgentProgramPaths } from '../../config/agent-programs.ts';
import { createPolicy } from '../../config/policy.ts';
import { STATUS_MESSAGES } from '../../engine/explain-messages.ts';
import type { Policy } from '../../engine/policy.ts';
import { findExceededBudget } from '../../engine/selectors.ts';
import type { RunSpec } from '../../engine/spec.ts';
import type { RunState } from '../../engine/state.ts';
import { findUnpricedAgent } from '../../engine/unpriced.ts';
import { getKind, KINDS } from '../../kinds/index.ts';
import { InputError } from '../../lib/errors.ts';
import { resolveCallerPath } from '../../platform/fs/caller-path.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { isDiskFull } from '../../platform/home/disk.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { saveCallerEnvironment } from '../../runtime/launch/shell.ts';
import { saveChatSecrets } from '../../store/chat.ts';
import { assertNotCleaned } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets, restoreRoleEnv, saveRoleEnv } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { updateForgeSettings } from './forge.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

export const ResumeRunInput = z.object({
  id: z.string(),
  message: z.string().optional(),
  budget: z.number().optional(),
  parallel: z.number().optional(),
  config: z.string().optional(),
  /** Give agents and checks the caller's environment. */
  env: z.boolean().optional(),
  allowRedBase: z.boolean().optional(),
});
type Options = z.infer<typeof ResumeRunInput>;

export async function resumeRun(context: CallerContext, input: Options): Promise<Pick<ControlResult, 'id' | 'effect'>> {
  const options = parseInput(ResumeRunInput, input);
  const record = openRun(context.home, options.id);
  const { id } = record.spec;
  if (record.state.ended === 'completed' && (await relocateIfMoved(context, record, options)))
    return { id, effect: `Saved the new path. Land the result with: codearmy land ${id}` };
  assertAllowed(record, { command: 'resume' });
  const policy = await prepareToResume(context, record, await reviseSpec(context, record, options), options.env);
  return deliverControl(context, record, { command: 'resume', message: options.message, policy });
}

/** A completed run cannot be resumed, but `land` and `update` still need to find its repositories. */
async function relocateIfMoved(context: CallerContext, record: RunRecord, options: Options): Promise<boolean> {
  const { config: file, budget, parallel, env, allowRedBase } = options;
  if (!file || [budget, parallel, env, allowRedBase].some((option) => option !== undefined)) return false;
  const { relocateCompletedRun } = await import('../../runtime/launch/relocate.ts');
  return relocateCompletedRun(KINDS, record, resolveCallerPath(context, file), cleanEnvironment(context.env));
}

/** Resumes `record` with a `spec` that was rebuilt in the caller's environment. */
export async function resumeWithSpec(context: CallerContext, record: RunRecord, spec: RunSpec): Promise<void> {
  const policy = await prepareToResume(context, record, spec, true);
  await deliverControl(context, record, { command: 'resume', policy });
}

/** Stores `spec`, if it is given, and returns the policy to send with the control. */
async function prepareToResume(
  context: CallerContext,
  record: RunRecord,
  spec: RunSpec | undefined,
  useCallerEnv = false,
): Promise<Policy | undefined> {
  const { paths, state } = record;
  if (state.ended) assertNotCleaned(record);
  if (isDiskFull(paths.home))
    throw new InputError(`The disk that contains ${paths.home.root} is still full. Free some space first.`);

  const policy = spec && createPolicy(spec, getKind(spec).config);
  if (policy) {
    const env = (useCallerEnv ? undefined : loadSecrets(paths).shellEnv) ?? cleanEnvironment(context.env);
    const { findUnpricedAgents, listRolesToPrice } = await import('../../runtime/launch/unpriced.ts');
    policy.unpricedAgents = await findUnpricedAgents(spec, env, listRolesToPrice(getKind(spec).config, spec, state));
  }
  if ((state.isAwaitingInput || state.ended) && !state.hold)
    assertWithinBudget(paths.id, { ...state, policy: policy ?? state.policy });
  if (spec || useCallerEnv) {
    await updateForgeSettings(record, spec ?? record.spec, context.env, useCallerEnv);
    await saveChatSecrets(paths, (spec ?? record.spec).config, context.env, state.seq, useCallerEnv);
  }
  if (useCallerEnv && !state.ended) await saveCallerEnvironment(paths, context.env);
  if (spec) await writeJson(paths.spec, await saveRoleEnv(paths, spec, context.env as Env));
  return policy;
}

function assertWithinBudget(id: string, state: RunState): void {
  const exceededBudget = findExceededBudget(state);
  const unpricedAgent = exceededBudget === 'unpriced' && findUnpricedAgent(state);
  if (unpricedAgent) {
    const { budget, noPrice } = STATUS_MESSAGES.en;
    const fix = `Then run: codearmy resume ${id} --config FILE`;
    throw new InputError(`${budget.unpriced}: ${noPrice(unpricedAgent.role, unpricedAgent.model)} ${fix}`);
  }
  if (exceededBudget) {
    const fix =
      exceededBudget === 'usd'
        ? '--budget and a larger total in dollars'
        : `--config and a file with a larger budget.${exceededBudget}`;
    throw new InputError(`The budget is exhausted, so the run would stop again immediately. Resume with ${fix}.`);
  }
}

async function reviseSpec(
  context: CallerContext,
  { paths, spec: storedSpec }: RunRecord,
  options: Options,
): Promise<RunSpec | undefined> {
  const { budget, parallel, config: file, allowRedBase } = options;
  if ([budget, parallel, file, allowRedBase].every((option) => option === undefined)) return undefined;
  if (budget !== undefined && budget <= 0) throw new InputError('--budget must be more than 0.');
  if (parallel !== undefined && !(Number.isInteger(parallel) && parallel > 0))
    throw new InputError('--parallel must be a whole number, 1 or more.');
  const { label, unusedKeys, namesAllRoles } = getKind(storedSpec).config;
  if (unusedKeys.includes('parallel') && parallel !== undefined && parallel > 1)
    throw new InputError(`--parallel does not apply to ${label}, which runs one task at a time.`);
  if (file === '') throw new InputError('--config is empty. Give it a value, or omit it.');

  let spec = restoreRoleEnv(paths, storedSpec);
  if (file) {
    const env = (options.env ? undefined : loadSecrets(paths).shellEnv) ?? cleanEnvironment(context.env);
    const { reviseRunSpec } = await import('../../config/revise.ts');
    const { resolveMovedRepositories } = await import('../../runtime/launch/relocate.ts');
    const revised = reviseRunSpec(KINDS, spec, resolveCallerPath(context, file), paths.home.config);
    spec = resolveAgentProgramPaths(await resolveMovedRepositories(spec, revised, env));
    const roles = namesAllRoles ? Object.keys(spec.config.roles) : ['executor', 'debugger', 'reviewer'];
    const { runPreflightChecks } = await import('../../runtime/launch/preflight.ts');
    await runPreflightChecks(spec, env, roles, (path) => resolveCallerPath(context, path), paths.clone);
  }
  const { config } = spec;
  return {
    ...spec,
    allowRedBase: allowRedBase ?? spec.allowRedBase,
    config: {
      ...config,
      parallel: parallel ?? config.parallel,
      budget: { ...config.budget, usd: budget ?? config.budget.usd },
    },
  };
}
