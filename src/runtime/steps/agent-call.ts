import { join } from 'node:path';
import type { AgentExitReason } from '../../agents/agent.ts';
import { AGENTS } from '../../agents/index.ts';
import { ADD_CREDIT_HINT } from '../../agents/provider-errors.ts';
import { buildCorrectionPrompt } from '../../agents/text-reply.ts';
import { findAgentSpec, getModelRole } from '../../engine/model-role.ts';
import type { Step } from '../../engine/steps.ts';
import { markAgentStart } from '../../platform/git/workspace.ts';
import { wasStarted } from '../../platform/process/supervisor.ts';
import { type AgentRequest, runAgentProcess } from './agent-process.ts';
import { type StepContext, StepInterruption } from './context.ts';
import { prepareWorkspace } from './workspace.ts';

/** A login that still fails after this many retries in a row is invalid, rather than being refreshed by another call. */
const MAX_LOGIN_RETRY_COUNT = 3;
const LOGIN_RETRY_DELAY_MS = 2000;
/** The outage backoff takes 25 hours to reach this count, by which time a daily quota would have been reset. */
const MAX_AMBIGUOUS_OUTAGE_COUNT = 56;

export type AgentResponse = Extract<AgentExitReason, { kind: 'replied' | 'failed' }>;

export const hasAgentStarted = (context: StepContext): boolean => wasStarted(join(context.dir, 'agent'));

/**
 * Starts the step's agent, adopts its running process, or reads its output. Throws `StepInterruption` if the call must
 * not count as an attempt.
 */
export async function callAgent(context: StepContext, request: AgentRequest): Promise<AgentResponse> {
  const { agent } = context.step;
  if (!agent) throw new Error(`${context.step.key} has no agent`);
  if (!hasAgentStarted(context)) {
    const setup = !context.kindSteps.stepsWithoutSetup?.includes(context.step.kind);
    await prepareWorkspace(context, 'agent', {
      commit: request.commit,
      setup,
      keepAgentFiles: agent.session !== undefined,
    });
    await markAgentStart(context.getWorktree());
  }

  let exitReason = await runAgentProcess(context, 'agent', agent, request);
  if (exitReason.kind === 'session_lost')
    exitReason = await runAgentProcess(context, 'agent-afresh', { ...agent, session: undefined }, request);
  exitReason = await correctReply(context, agent, request, exitReason);
  if (exitReason.kind === 'login_conflict' && !hasExhaustedLoginRetries(context)) {
    const note = 'Another call was refreshing the same login.';
    throw new StepInterruption({
      result: 'limited',
      note,
      until: Date.now() + LOGIN_RETRY_DELAY_MS,
      isLoginConflict: true,
    });
  }
  if (exitReason.kind === 'limited' && exitReason.mayBePermanent && hasExhaustedOutageRetries(context))
    exitReason = { kind: 'refused', message: `${exitReason.message}\nThe error has persisted. ${ADD_CREDIT_HINT}` };
  switch (exitReason.kind) {
    case 'limited':
      throw new StepInterruption({ result: 'limited', note: exitReason.message, until: exitReason.until });
    case 'login_conflict':
    case 'refused':
      throw new StepInterruption({
        result: 'refused',
        note: `The ${agent.role} (${agent.name}) cannot work: ${exitReason.message}`,
      });
    case 'model_rejected': {
      const isDefaultModel = agent.model && findAgentSpec(context.record.spec.config, agent)?.modelIsDefault;
      if (isDefaultModel) throw new StepInterruption({ result: 'model_rejected', note: exitReason.message });
      const suggestion = `Set roles.${getModelRole(agent)}.model to one that ${agent.name} accepts, then resume with --config.`;
      throw new StepInterruption({ result: 'refused', note: `${exitReason.message} ${suggestion}` });
    }
    case 'session_lost':
      return { kind: 'failed', message: `${agent.name} could not start a conversation.` };
    default:
      return exitReason;
  }
}

/** Asks again for an invalid reply. A failed attempt would instead repeat all the work in a new session. */
async function correctReply(
  context: StepContext,
  agent: NonNullable<Step['agent']>,
  request: AgentRequest,
  original: AgentExitReason,
): Promise<AgentExitReason> {
  const { session } = context.outcomeFields;
  if (original.kind !== 'replied' || !session || !AGENTS[agent.name].needsReplyCorrection) return original;
  const prompt = buildCorrectionPrompt(original.reply, request.reply);
  if (!prompt) return original;
  const followUp = { ...request, prompt: () => prompt, isFollowUp: true };
  const corrected = await runAgentProcess(context, 'agent-reply', { ...agent, session }, followUp);
  const hasNoReply =
    corrected.kind === 'replied'
      ? corrected.reply === undefined
      : corrected.kind === 'failed' || corrected.kind === 'session_lost';
  if (!hasNoReply) return corrected;
  context.outcomeFields.isProviderError = undefined;
  return original;
}

function hasExhaustedLoginRetries({ record: { history }, step }: StepContext): boolean {
  const previousCalls = (step.task ? history.getTaskSteps(step.task) : history.runSteps)
    .filter((pastStep) => pastStep.outcome && pastStep.step.agent?.provider === step.agent?.provider)
    .slice(-MAX_LOGIN_RETRY_COUNT);
  return previousCalls.filter(({ outcome }) => outcome?.isLoginConflict).length === MAX_LOGIN_RETRY_COUNT;
}

/** Always false for a role with a fallback, which keeps the run going while the provider is retried. */
export function hasExhaustedOutageRetries({ record: { state }, step: { agent } }: StepContext): boolean {
  if (!agent || state.policy.roles[getModelRole(agent)]?.length !== 1) return false;
  return (state.outages[agent.provider]?.count ?? 0) >= MAX_AMBIGUOUS_OUTAGE_COUNT;
}
