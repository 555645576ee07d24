import { AppError, getErrorMessage } from '../lib/errors.ts';

/** The `error` of an HTTP response or a tool result. */
export const describeError = (error: unknown) => ({
  code: error instanceof AppError ? error.code : ('internal' as const),
  message: getErrorMessage(error),
});
