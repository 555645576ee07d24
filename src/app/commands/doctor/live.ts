import prettyMs from 'pretty-ms';
import type { AgentExitReason, AgentResult } from '../../../agents/agent.ts';
import { AGENTS } from '../../../agents/index.ts';
import { calculateUsage } from '../../../agents/prices.ts';
import type { Role } from '../../../engine/roles.ts';
import type { AgentSpec } from '../../../engine/spec.ts';
import { getErrorMessage } from '../../../lib/errors.ts';
import { collapseWhitespace, formatIsoTime, formatUsd } from '../../../lib/text.ts';
import { callStandalone } from '../../../runtime/steps/standalone-call.ts';
import { type AgentCheck, buildDoctorCall, type DoctorContext, findRequiredCheckout, redactSecrets } from './agents.ts';

const CALL_TIMEOUT_MS = 60_000;
const PROMPT = 'This is a connection test, not a task. Read no file and run no command. Reply with {"ok": true}.';

type Failure = Exclude<AgentExitReason['kind'], 'replied'> | 'timeout';

interface CallResult extends AgentResult {
  ms: number;
  isTimeout?: boolean;
}

export interface LiveFinding {
  name: 'live';
  ok: boolean;
  detail: string;
  roles: Role[];
  agent: AgentSpec['agent'];
  model: string | null;
  ms: number;
  cost_usd: number | null;
  failure: Failure | null;
}

/** Makes one call for each distinct agent in `checks`, in parallel. Skips an agent that failed its check. */
export function callAgents(context: DoctorContext, checks: AgentCheck[]): Promise<LiveFinding[]> {
  const groups = new Map<string, { spec: AgentSpec; roles: Role[] }>();
  for (const { role, spec } of checks.filter(({ error }) => !error)) {
    const { agent, model, modelIsDefault, effort, command, args, env } = spec;
    const key = JSON.stringify([agent, model, modelIsDefault, effort, command, args, env]);
    groups.set(key, { spec, roles: [...new Set([...(groups.get(key)?.roles ?? []), role])] });
  }
  return Promise.all([...groups.values()].map(({ spec, roles }) => checkLive(context, roles, spec)));
}

async function checkLive(context: DoctorContext, roles: Role[], configuredSpec: AgentSpec): Promise<LiveFinding> {
  const [role = ''] = roles;
  const notes: string[] = [];
  let spec = configuredSpec;
  let result = await callAgent(context, role, spec);
  // A run repeats the call in the same two cases.
  if (result.exitReason.kind === 'login_conflict') result = await callAgent(context, role, spec);
  if (result.exitReason.kind === 'model_rejected' && spec.modelIsDefault) {
    notes.push(`The default model ${spec.model} was rejected, so a run uses the CLI's own.`);
    spec = { ...spec, model: undefined };
    result = await callAgent(context, role, spec);
  }

  const { exitReason, ms, isTimeout, warnings = [] } = result;
  const model = result.model ?? spec.model ?? null;
  const usage = calculateUsage(result, spec.model, context.config.prices);
  const cost = usage?.usd ?? null;
  if (usage?.unpriced?.tokens) notes.push(`Give ${model} a price under \`prices\` to see its cost.`);
  // At the timeout, a CLI may have replied already, or be retrying an error that it has named.
  const isSettled = exitReason.kind === 'limited' || (exitReason.kind === 'replied' && exitReason.reply !== undefined);
  const kind = isTimeout && !isSettled ? 'timeout' : exitReason.kind;
  const failure = kind === 'replied' ? null : kind;
  const outcome = failure
    ? `${failure} after ${prettyMs(ms)}. ${describeFailure(failure, exitReason, role, spec)}`
    : `answered in ${prettyMs(ms)}; cost: ${cost === null ? 'unknown' : formatUsd(cost)}.`;
  const subject = `${roles.join(', ')} (${[spec.agent, model].filter(Boolean).join(' ')})`;
  return {
    name: 'live',
    ok: !failure,
    detail: collapseWhitespace(redactSecrets(context, [`${subject}: ${outcome}`, ...notes, ...warnings].join(' '))),
    roles,
    agent: spec.agent,
    model,
    ms,
    cost_usd: cost,
    failure,
  };
}

function callAgent(context: DoctorContext, role: Role, spec: AgentSpec): Promise<CallResult> {
  const { config } = context;
  const request = {
    ...buildDoctorCall(context, role, spec),
    prompt: PROMPT,
    limits: { totalMs: Math.min(CALL_TIMEOUT_MS, config.limits.stepMs), silenceMs: config.limits.silenceMs },
    checkout: findRequiredCheckout(context, spec),
  };
  return callStandalone<CallResult>(request, async (call, output, ended) => {
    const exit = ended.terminationReason === 'lost' && ended.mayHaveSucceeded ? 0 : output.exit;
    const result = await AGENTS[spec.agent].read(call, { ...output, exit });
    return { ...result, ms: Math.round(ended.ms), isTimeout: ended.terminationReason === 'timeout' };
  }).catch((error) => ({ exitReason: { kind: 'failed', message: getErrorMessage(error) }, ms: 0 }));
}

/** The cause and the fix. */
function describeFailure(failure: Failure, exitReason: AgentExitReason, role: Role, { agent }: AgentSpec): string {
  const message = 'message' in exitReason ? exitReason.message : '';
  switch (failure) {
    case 'timeout':
      return `Check the network, any proxy, and that ${agent} is not waiting for input.`;
    case 'limited': {
      const resetTime =
        exitReason.kind === 'limited' && exitReason.until ? ` at ${formatIsoTime(exitReason.until)}` : ' later';
      return `${message} A run would wait. Check the network and the account's limits, or try again${resetTime}.`;
    }
    case 'model_rejected':
      return `${message} Set roles.${role}.model to one that ${agent} accepts.`;
    case 'refused':
    case 'login_conflict':
      return message;
    default:
      return `${message} Check the settings under roles.${role}, and that the agent works by itself.`;
  }
}
