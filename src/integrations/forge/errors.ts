import type { FailedJob } from './forge.ts';

/** Has no `cause`, because the underlying request error contains the token. */
export class ForgeError extends Error {
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;
  /** Whether it requires user action, so that a retry cannot succeed. */
  readonly isPermanent: boolean;

  constructor(message: string, details: { status?: number; retryAfterMs?: number; isPermanent?: boolean } = {}) {
    super(message);
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs;
    this.isPermanent = details.isPermanent ?? false;
  }
}

export const createPermanentError = (message: string): ForgeError => new ForgeError(message, { isPermanent: true });

export const isPermanentForgeError = (error: unknown): boolean => error instanceof ForgeError && error.isPermanent;

/** For `catch`: converts a 404 to undefined. */
export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof ForgeError && error.status === 404) return undefined;
  throw error;
}

/** For `catch`: converts a 404, or a 403 that is no rate limit, to undefined. */
export const ignoreForbiddenOrNotFound = (error: unknown): undefined =>
  error instanceof ForgeError && error.status === 403 && error.isPermanent ? undefined : ignoreNotFound(error);

/** A placeholder if the log is missing or the token may not read it, since the job's failure must still be reported. */
export const readJobLog = async (job: FailedJob): Promise<string> =>
  (await job.readLog().catch(ignoreForbiddenOrNotFound)) ?? 'The log cannot be read.';
