/** Codes of requests that are rejected as given. */
type InputErrorCode = 'invalid_input' | 'invalid_state' | 'run_not_found';
export type ErrorCode = InputErrorCode | 'precondition_failed' | 'timeout';

/** An expected failure. Each front end maps `code` to its own status, such as an exit code. */
export class AppError extends Error {
  readonly code: ErrorCode;

  constructor(message: string, code: ErrorCode) {
    super(message);
    this.code = code;
  }
}

/** Bad usage or input, or a request that the run's state does not allow. */
export class InputError extends AppError {
  constructor(message: string, code: InputErrorCode = 'invalid_input') {
    super(message, code);
  }
}

/** An error at `line` of a file that a user wrote. */
export const createLineError = (fileName: string, line: number | undefined, message: string): InputError =>
  new InputError(`${fileName}${line ? `:${line}` : ''}: ${message}`);

/** A git remote that hosts share is unreachable, or has rejected a request. A retry may succeed. */
export class RemoteError extends Error {}

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const getErrorCode = (error: unknown): string | undefined => (error as { code?: string } | undefined)?.code;

/** Returns undefined if `operation` throws. */
export function ignoreErrors<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch {
    return undefined;
  }
}
