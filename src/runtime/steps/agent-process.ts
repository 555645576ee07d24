import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import type { AgentCall, AgentExitReason, AgentResult } from '../../agents/agent.ts';
import { buildAgentEnvironment } from '../../agents/environment.ts';
import { AGENTS } from '../../agents/index.ts';
import { calculateUsage } from '../../agents/prices.ts';
import { findCheckout } from '../../agents/setup.ts';
import { findAgentSpec, getModelRole } from '../../engine/model-role.ts';
import { findExceededBudget, findTask, getAttemptRole } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import type { Step } from '../../engine/steps.ts';
import { requiresPrices } from '../../engine/unpriced.ts';
import type { Usage } from '../../engine/usage.ts';
import { addUsage } from '../../engine/usage.ts';
import { listNewWarnings, mergeToolErrors } from '../../engine/warnings.ts';
import { wasStarted } from '../../platform/process/supervisor.ts';
import { buildResumePrompt } from '../prompts/common.ts';
import { type StepContext, StepInterruption } from './context.ts';
import { redirectAgent } from './redirect/index.ts';
import { buildSandboxedCommand } from './sandboxed-command.ts';
import { getStepVariables } from './shell.ts';

/** The processes that one call may start: the first, one in a new session, and one that corrects the reply. */
export const AGENT_PROCESS_NAMES = ['agent', 'agent-afresh', 'agent-reply'] as const;

export interface AgentRequest {
  commit: string;
  /** The schema of the agent's reply. */
  reply: z.ZodType;
  /** Called once the worktree is ready, and never for an adopted agent process. */
  prompt(): string | Promise<string>;
  /** `prompt` is the next message of a session that was not interrupted. */
  isFollowUp?: boolean;
}

/** Runs or adopts one process of a call, and adds its usage, session and warnings to the outcome of the step. */
export async function runAgentProcess(
  context: StepContext,
  name: (typeof AGENT_PROCESS_NAMES)[number],
  agent: NonNullable<Step['agent']>,
  request: AgentRequest,
): Promise<AgentExitReason> {
  const { record, step, secrets } = context;
  const { limits, prices } = record.spec.config;
  const call = buildAgentCall(context, name, agent, request.reply);
  const cli = AGENTS[call.spec.agent];

  const launch = async () => {
    for (const directory of [call.scratch, ...call.writable]) mkdirSync(directory, { recursive: true });
    let stdin = secrets.redact(await request.prompt());
    if (agent.session && !request.isFollowUp) {
      const file = join(call.scratch, 'instructions.md');
      writeFileSync(file, stdin);
      stdin = buildResumePrompt(record, step, file);
    }
    // A `command` agent's own code may be in the checkout.
    const shimDirectory = join(context.dir, name, 'shims');
    const env = agent.name === 'command' ? call.env : await redirectAgent(context, { env: call.env, shimDirectory });
    const launched = await cli.launch({ ...call, env });
    const write = [call.scratch, ...call.writable, ...launched.write];
    const { worktree, privateDirectory } = call;
    const access = { ...launched, write, runs: agent.name, worktree, privateDirectory, keepsEdits: !call.readOnly };
    return { ...(await buildSandboxedCommand(context, access)), stdin: cli.formatPrompt?.(stdin, call) ?? stdin };
  };
  const mustWait = !wasStarted(join(context.dir, name)) && !context.isStopped;
  const processResult = await context.agentSemaphore.withPermit(context.tag, mustWait, async (hasWaited) => {
    if (hasWaited && !mayStillStart(record.state, agent.provider)) throw new StepInterruption({ result: 'stopped' });
    return context.runProcess(name, { limits: { totalMs: limits.stepMs, silenceMs: limits.silenceMs }, launch });
  });
  rmSync(call.privateDirectory, { recursive: true, force: true });

  const result: AgentResult = await cli.read(call, {
    exit: processResult.terminationReason === 'lost' && processResult.mayHaveSucceeded ? 0 : processResult.exit,
    stdoutFile: processResult.stdout,
    stderrFile: processResult.stderr,
  });
  const { kind } = result.exitReason;
  // An interrupted call may have been billed for a request that it did not report.
  const isProviderError = (result.isProviderError && !processResult.terminationReason) || undefined;
  // The same lookup as at the start of the run, so that a price which was added for that model applies.
  if (result.tokens) result.model ??= await cli.findBilledModel?.(call.spec, call.env);
  const usage = calculateUsage({ ...result, isProviderError }, agent.model, prices);
  if (usage && kind === 'replied' && isUsageReportMissing(context, usage)) usage.unpriced ??= {};
  context.outcomeFields.usage = addUsage(context.outcomeFields.usage, usage);
  context.outcomeFields.isProviderError = isProviderError;
  const warnings = [...(result.warnings ?? []), ...listBudgetWarnings(context, usage)];
  context.outcomeFields.warnings = listNewWarnings(record.state, secrets.redactAll(warnings));
  const toolErrors = secrets.redactAll(result.toolErrors ?? []);
  context.outcomeFields.toolErrors = mergeToolErrors(context.outcomeFields.toolErrors, toolErrors);
  context.outcomeFields.session = result.session ?? (request.isFollowUp ? agent.session : undefined);
  context.model = result.model ?? agent.model;
  // A reply that was complete before the process was terminated is paid for, so it is used.
  // A CLI that timed out while retrying a rate limit is `limited`, which does not count against the task.
  const hasReply = result.exitReason.kind === 'replied' && result.exitReason.reply !== undefined;
  const isResultUsable = hasReply || (kind === 'limited' && processResult.terminationReason === 'timeout');
  if (processResult.terminationReason && !isResultUsable)
    throw new StepInterruption({
      result: processResult.terminationReason,
      note: TERMINATION_MESSAGES[processResult.terminationReason],
    });
  return result.exitReason;
}

/** Rechecks the conditions for starting a call, since the wait for a permit can take hours. */
const mayStillStart = (state: RunState, provider: string): boolean =>
  !state.paused && !state.hold && !findExceededBudget(state) && (state.outages[provider]?.until ?? 0) <= Date.now();

function buildAgentCall(
  context: StepContext,
  name: string,
  agent: NonNullable<Step['agent']>,
  reply: z.ZodType,
): AgentCall {
  const { record, step } = context;
  const { role, choice, name: cli, model, session, attempt } = agent;
  const { config } = record.spec;
  const { sandbox } = config;
  const roleEnv = context.secrets.roleEnv(getModelRole(agent), choice);
  // The configuration may have changed since the step began; its output is still that of the CLI that it named.
  const spec = { args: [], ...findAgentSpec(config, agent), agent: cli, model, env: roleEnv };
  const worktree = context.getWorktree();
  const scratch = join(context.dir, name, 'io');
  const readOnly =
    (step.kind !== 'execute' && step.kind !== 'debug') || (sandbox !== false && sandbox.readOnly === true);
  const variables = { CODEARMY_RESULTS: scratch, ...getStepVariables(context, findTask(record.state, step.task)) };
  const env = {
    ...buildAgentEnvironment(spec, context.env),
    ...variables,
    CODEARMY_ROLE: role,
    CODEARMY_ATTEMPT: String(attempt),
    PWD: worktree,
  };
  return {
    spec,
    env,
    worktree,
    checkout: findCheckout(record.spec.repos),
    scratch,
    privateDirectory: join(record.paths.callSecrets, step.key, name),
    sessionsDirectory: record.paths.sessions,
    readOnly,
    session,
    sessionUsd: session === undefined ? undefined : calculateSessionCost(context, session),
    sandboxed: sandbox !== false,
    reply,
    writable: readOnly ? [] : [variables.CODEARMY_RESULTS],
  };
}

function calculateSessionCost({ record, step }: StepContext, session: string): number {
  const pastSteps = step.task ? record.history.getTaskSteps(step.task) : record.history.runSteps;
  return pastSteps.reduce((sum, { outcome }) => sum + ((outcome?.session === session && outcome.usage?.usd) || 0), 0);
}

/** Whether `usage` is empty, although the same agent has reported usage before and `budget.usd` depends on it. */
function isUsageReportMissing({ record: { state, history }, step: { agent } }: StepContext, usage: Usage): boolean {
  if (!agent || usage.usd !== null || usage.tokens > 0 || !requiresPrices(state.policy.budget)) return false;
  if (state.spend.usd === 0 && state.spend.tokens === 0) return false;
  return [...history.steps.values()].some(
    ({ step, outcome }) =>
      step.agent?.provider === agent.provider &&
      getAttemptRole(step.agent.role) === getAttemptRole(agent.role) &&
      Boolean(outcome?.usage?.usd || outcome?.usage?.tokens),
  );
}

/** A token budget would otherwise appear to limit a paid agent that reports no tokens. */
function listBudgetWarnings({ record, step }: StepContext, usage: Usage | undefined): string[] {
  const isUncounted = usage?.tokens === 0 && Boolean(usage.usd || usage.unpriced);
  if (!isUncounted || record.state.policy.budget.tokens === undefined) return [];
  const limit = usage.usd ? '`budget.usd`' : '`budget.time`';
  return [`The ${step.agent?.role} reports no tokens, so \`budget.tokens\` does not limit its calls. Use ${limit}.`];
}

const TERMINATION_MESSAGES = {
  stopped: undefined,
  lost: 'The agent was killed, or the machine went down.',
  timeout: 'The agent reached limits.step, or was silent for limits.silence.',
};
