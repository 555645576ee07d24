import * as z from 'zod';
import { AGENTS } from '../../agents/index.ts';
import { calculateUsage } from '../../agents/prices.ts';
import type { Role } from '../../engine/roles.ts';
import type { AgentSpec } from '../../engine/spec.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { buildAskPrompt } from '../prompts/ask.ts';
import { callStandalone } from './standalone-call.ts';

const AskReply = z.object({ answer: z.string() });
/** A `command` agent that implements only its role's reply schema returns `summary` instead of `answer`. */
const LenientAskReply = z.object({ answer: z.string().optional(), summary: z.string().optional() }).catch({});

/** Asks `question` in one read-only agent call. It is not a step: the run neither waits for it nor records it. */
export async function askAboutRun(
  record: RunRecord,
  role: Role,
  spec: AgentSpec,
  question: string,
  shellEnv: Env,
  signal: AbortSignal,
) {
  const { paths } = record;
  const { limits, prices } = record.spec.config;
  const request = {
    scope: record,
    runId: paths.id,
    role,
    spec,
    shellEnv,
    prompt: buildAskPrompt(record, question),
    reply: AskReply,
    limits: { totalMs: limits.stepMs, silenceMs: limits.silenceMs },
    signal,
  };
  const result = await callStandalone(request, AGENTS[spec.agent].read);
  const { exitReason } = result;
  const { redact } = loadSecrets(paths);
  if (exitReason.kind !== 'replied')
    throw new Error(redact(`${spec.agent} gave no answer. ${'message' in exitReason ? exitReason.message : ''}`));
  const { answer, summary } = LenientAskReply.parse(exitReason.reply);
  return {
    answer: redact(answer ?? summary ?? exitReason.text),
    usd: calculateUsage(result, spec.model, prices)?.usd ?? null,
  };
}
