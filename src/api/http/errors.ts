import * as z from 'zod';
import type { ErrorCode } from '../../lib/errors.ts';

const STATUS_BY_CODE = {
  invalid_input: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  run_not_found: 404,
  invalid_state: 409,
  precondition_failed: 409,
  body_too_large: 413,
  internal: 500,
  timeout: 504,
} satisfies Record<ErrorCode, number> & Record<string, number>;
type HttpErrorCode = keyof typeof STATUS_BY_CODE;

export const ErrorBody = z.object({
  error: z.object({ code: z.enum(Object.keys(STATUS_BY_CODE) as HttpErrorCode[]), message: z.string() }),
});
export type ErrorBody = z.infer<typeof ErrorBody>;

export const createErrorResponse = (code: HttpErrorCode, message: string): Response =>
  Response.json({ error: { code, message } } satisfies ErrorBody, { status: STATUS_BY_CODE[code] });
