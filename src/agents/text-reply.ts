// For a CLI that enforces no schema: the prompt states the schema, and the reply is JSON in the final message.
import * as z from 'zod';
import type { AgentCall } from './agent.ts';
import { parseReply, toDraft7Schema } from './schema.ts';

export const appendReplySchema = (prompt: string, { reply }: Pick<AgentCall, 'reply'>): string =>
  `${prompt.trimEnd()}

Your structured reply is your final message: one JSON object that fits this JSON Schema, with no text after it.

${toDraft7Schema(reply)}
`;

/**
 * Parses the JSON object that ends `text`, which may be in a code fence. An object with text after it is not a reply,
 * because it may be a quotation.
 */
export function parseTextReply(text: string): unknown {
  const body = text.trimEnd().replace(/\s*```$/, '');
  if (!body.endsWith('}')) return undefined;
  for (const { index } of body.matchAll(/(?<=^[ \t]*|^```\w* ?)\{/gm)) {
    try {
      return parseReply(body.slice(index));
    } catch {
      // The object may start on a later line.
    }
  }
  return undefined;
}

/** Whether `text` is a reply and nothing else. Logs omit such a message. */
export const isOnlyReply = (text: string): boolean =>
  /^\s*(```\w*\s*)?\{/.test(text) && parseTextReply(text) !== undefined;

/** The prompt that asks for `reply` again, or undefined if it fits `schema`. */
export function buildCorrectionPrompt(reply: unknown, schema: z.ZodType): string | undefined {
  const { error } = schema.safeParse(reply);
  if (!error) return undefined;
  const cause =
    reply === undefined
      ? 'Your final message did not end with a valid JSON object.'
      : `Your reply does not fit the schema:\n${z.prettifyError(error)}`;
  return `${cause}\n\nDo not repeat your work. Give your structured reply again.`;
}
