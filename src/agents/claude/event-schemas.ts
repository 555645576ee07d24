// The events of Claude Code's `stream-json` output.

import * as z from 'zod';
import { optionalTextSchema } from '../output.ts';

const countSchema = z.number().catch(0);

const Usage = z
  .object({
    input_tokens: countSchema,
    cache_creation_input_tokens: countSchema,
    cache_read_input_tokens: countSchema,
    output_tokens: countSchema,
    cache_creation: z.object({ ephemeral_1h_input_tokens: countSchema }).optional().catch(undefined),
  })
  .transform((usage) => ({
    input: usage.input_tokens + usage.cache_creation_input_tokens,
    cached: usage.cache_read_input_tokens,
    output: usage.output_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
    cacheWriteOneHour: usage.cache_creation?.ephemeral_1h_input_tokens,
  }));

const ModelUsage = z.object({
  inputTokens: countSchema,
  cacheCreationInputTokens: countSchema,
  cacheCreationEphemeral1hInputTokens: countSchema,
  cacheReadInputTokens: countSchema,
  outputTokens: countSchema,
  costUSD: countSchema,
  costBasis: optionalTextSchema,
});

const ContentBlock = z.object({
  text: optionalTextSchema,
  name: optionalTextSchema,
  input: z.record(z.string(), z.unknown()).optional(),
});

export const Result = z.object({
  type: z.literal('result'),
  subtype: optionalTextSchema,
  is_error: z.boolean(),
  result: optionalTextSchema,
  errors: z.array(z.string()).catch([]),
  api_error_status: countSchema,
  structured_output: z.unknown().optional(),
  usage: Usage.optional(),
  total_cost_usd: z.number().optional(),
  model_usage_since_last_result: z.record(z.string(), ModelUsage).optional(),
  permission_denials: z.array(z.object({ tool_name: z.string(), tool_use_id: optionalTextSchema })).catch([]),
});
export type Result = z.infer<typeof Result>;

export const SystemEvent = z.object({
  type: z.literal('system'),
  subtype: optionalTextSchema,
  session_id: optionalTextSchema,
  model: optionalTextSchema,
  error: optionalTextSchema,
  content: optionalTextSchema,
  message: optionalTextSchema,
  tool_name: optionalTextSchema,
  tool_use_id: optionalTextSchema,
  hook_name: optionalTextSchema,
  outcome: optionalTextSchema,
  stderr: optionalTextSchema,
  mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })).catch([]),
});

export const Event = z.discriminatedUnion('type', [
  SystemEvent,
  z.object({
    type: z.literal('assistant'),
    /** Set for a subagent's message. */
    parent_tool_use_id: optionalTextSchema,
    error: optionalTextSchema,
    message: z.object({
      id: optionalTextSchema,
      model: optionalTextSchema,
      content: z.array(ContentBlock),
      usage: Usage.optional(),
    }),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: optionalTextSchema, resetsAt: z.number().optional() }),
  }),
  Result,
]);

export const ToolResultEvent = z.object({
  type: z.literal('user'),
  message: z.object({
    content: z.array(z.object({ content: z.union([z.string(), z.array(ContentBlock)]).default('') })),
  }),
});
