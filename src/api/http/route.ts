import type * as z from 'zod';
import type { CallerContext } from '../../app/context.ts';

export interface RequestContext extends CallerContext {
  /** When the caller ran `codearmy dashboard`. */
  sessionStartedAt: number;
}

/** One server-sent event. */
export interface StreamMessage {
  id?: number;
  data: unknown;
}

export interface Route<Input extends z.ZodType = z.ZodType, Output = unknown> {
  summary: string;
  /** The path parameters, merged with the query of a `GET` or the JSON body of another method. */
  input: Input;
  handle(context: RequestContext, input: z.output<Input>): Output;
  /** `handle` returns an `AsyncIterable<StreamMessage>`. */
  isStream?: boolean;
}

export const defineRoute = <Input extends z.ZodType, Output>(
  summary: string,
  input: Input,
  handle: Route<Input, Output>['handle'],
): Route<Input, Output> => ({ summary, input, handle });

export const defineStream = <Input extends z.ZodType>(
  summary: string,
  input: Input,
  handle: Route<Input, AsyncIterable<StreamMessage>>['handle'],
): Route<Input> => ({ summary, input, handle, isStream: true });

/** Splits the keys of a route table, such as `GET /api/runs/:id`. */
export const listRoutes = (routes: Record<string, Route>) =>
  Object.entries(routes).map(([key, route]) => {
    const [method = '', path = ''] = key.split(' ');
    return { method, path, ...route };
  });
