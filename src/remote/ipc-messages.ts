// The protocol between the CLI and its host's service: one JSON request, answered by one JSON message to a line.
import * as z from 'zod';
import { AppError, type ErrorCode, getErrorMessage } from '../lib/errors.ts';

/** A command or query to call on a run's coordinator. */
export const Operation = z.object({ name: z.string(), input: z.unknown() });
export type Operation = z.infer<typeof Operation>;

export const IpcRequest = z.discriminatedUnion('type', [
  /** `run` is an id or a prefix. Without `operation`, the only value is the coordinator's name. */
  z.object({ type: z.literal('relay'), run: z.string().optional(), operation: Operation.optional() }),
  /** Copies the new output of the step `key` from the host that runs it. */
  z.object({ type: z.literal('fetchOutput'), run: z.string(), key: z.string() }),
]);
export type IpcRequest = z.infer<typeof IpcRequest>;

/** A response ends with `done` or `error`. */
const IpcMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('progress'), text: z.string() }),
  z.object({ type: z.literal('value'), value: z.unknown() }),
  z.object({ type: z.literal('done') }),
  z.object({ type: z.literal('error'), text: z.string(), code: z.custom<ErrorCode>().optional() }),
]);
export type IpcMessage = z.infer<typeof IpcMessage>;

export const createErrorMessage = (error: unknown): IpcMessage => ({
  type: 'error',
  text: getErrorMessage(error),
  code: error instanceof AppError ? error.code : undefined,
});

export const encodeMessage = (message: IpcMessage): string => `${JSON.stringify(message, encodeBytes)}\n`;

export const decodeMessage = (line: string): IpcMessage =>
  IpcMessage.parse(
    JSON.parse(line, (_, value) => (value?.$bytes === undefined ? value : Buffer.from(value.$bytes, 'base64'))),
  );

/** Reads `this[key]`, because `value` is already the result of `Buffer.toJSON`. */
function encodeBytes(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return original instanceof Uint8Array ? { $bytes: Buffer.from(original).toString('base64') } : value;
}
