import * as z from 'zod';
import type { StepReport } from '../../engine/step-report.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { AgentResponse } from './agent-call.ts';

export const createFailureReport = (errorMessage: string, fields: Partial<StepReport> = {}): StepReport => ({
  ...fields,
  problem: errorMessage,
  outcome: { result: 'failed', note: errorMessage },
});

/** Parses the reply in `response` with `schema`. Returns `errorMessage` if it is missing or invalid. */
export function readReply<T>(response: AgentResponse, schema: z.ZodType<T>): { reply: T } | { errorMessage: string } {
  if (response.kind === 'failed') return { errorMessage: response.message };
  if (response.reply === undefined)
    return { errorMessage: `It gave no structured reply.${formatFinalMessage(response.text)}` };
  const { data, error } = schema.safeParse(response.reply);
  return error ? { errorMessage: `Its reply does not fit the schema:\n${z.prettifyError(error)}` } : { reply: data };
}

export const formatFinalMessage = (text: string | undefined): string =>
  text?.trim() ? ` It said: ${truncateMiddle(text.trim(), 4000)}` : '';
