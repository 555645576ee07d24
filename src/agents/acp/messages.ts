// The contract between the adapter and the bridge.
import * as z from 'zod';

const optionalTextSchema = z.string().optional();

/** The file that the bridge's first argument names. Its other arguments are the program's command. */
export const BridgeRequest = z.object({
  /** The JSON Schema of the reply. */
  schema: z.string(),
  /** The id of the session to resume. */
  session: optionalTextSchema,
  /** Values for the session's options of the categories `model` and `thought_level`. */
  model: optionalTextSchema,
  effort: optionalTextSchema,
  /** Directories to work in, in addition to the working directory. */
  directories: z.array(z.string()),
  /** If false, permission is granted only to tools that read. */
  allowsEveryTool: z.boolean(),
  /** Opens a session and sends no prompt. */
  isProbe: z.boolean(),
});
export type BridgeRequest = z.infer<typeof BridgeRequest>;

/** Token counts are not in the stable protocol. Programs that report them share these names, but not their scope. */
export const TokenReport = z.object({
  inputTokens: z.number().nonnegative(),
  totalTokens: z.number().nonnegative(),
  cachedReadTokens: z.number().nonnegative().catch(0),
});
export type TokenReport = z.infer<typeof TokenReport>;

export const Stage = z.enum(['start', 'open', 'resume', 'model', 'prompt']);
export type Stage = z.infer<typeof Stage>;

/** One line of the bridge's stdout. */
export const BridgeEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('session'), id: z.string(), model: optionalTextSchema }),
  /** The chunks of one message, joined. */
  z.object({ type: z.literal('message'), text: z.string() }),
  z.object({ type: z.literal('tool_call'), text: z.string() }),
  z.object({ type: z.literal('tool_result'), text: z.string() }),
  z.object({ type: z.literal('tool_denied'), kind: z.string(), text: z.string() }),
  z.object({ type: z.literal('warning'), text: z.string() }),
  /** Other updates arrived, so the call is not silent. */
  z.object({ type: z.literal('progress') }),
  /** The cumulative cost of the session. */
  z.object({ type: z.literal('cost'), usd: z.number() }),
  /** Reported with the end of a `turn`, or with a `chunk` of a message. */
  z.object({ type: z.literal('tokens'), source: z.enum(['turn', 'chunk']), report: TokenReport }),
  /** The final message. `isRepeated` if every correction got the same one. */
  z.object({ type: z.literal('reply'), text: z.string(), isRepeated: z.boolean() }),
  z.object({ type: z.literal('stopped'), reason: z.string(), text: z.string() }),
  z.object({ type: z.literal('error'), stage: Stage, code: z.number().optional(), text: z.string() }),
]);
export type BridgeEvent = z.infer<typeof BridgeEvent>;
