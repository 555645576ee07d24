import type { AgentExitReason } from './agent.ts';
import { ACCOUNT_UNUSABLE, ADD_CREDIT_HINT, CONVERSATION_ERROR, MODEL_UNAVAILABLE } from './provider-errors.ts';

/** A provider's error, as a CLI without error classes of its own relays it. */
interface ApiError {
  /** Shown to the user. */
  message: string;
  /** The response body or the error's class, which is only matched. */
  detail?: string;
  status?: number;
  /** When a limit resets. */
  until?: number;
}

const NO_CREDIT = /spending cap|credits are depleted|credit balance is too low|CreditsError/i;
const INVALID_LOGIN =
  /api.?key.{0,20}(not valid|invalid|expired|is missing)|(invalid|incorrect).{0,8}api.?key|invalid_grant|unauthenticated|ProviderAuthError|token refresh failed/i;
const RATE_LIMIT = /rate.?limit|usage.?limit|quota|resource.exhausted|too many requests/i;
const OUTAGE =
  /overloaded|high demand|capacity|unavailable|bad gateway|internal (server )?error|timed? ?out|fetch failed|(cannot|unable to) connect|connection (error|reset|refused|lost)|socket|terminated|\bE(CONN\w+|NOTFOUND|AI_AGAIN|NETUNREACH|PIPE)\b/i;

/** The text is tested before `status`, which is 400, 403 or 429 for many causes. */
export function classifyApiError({ message, detail, status = 0, until }: ApiError, loginHint: string): AgentExitReason {
  const text = `${message}\n${detail ?? ''}`;
  if (status === 402 || NO_CREDIT.test(text) || (ACCOUNT_UNUSABLE.test(text) && !until))
    return { kind: 'refused', message: `${message}\n${ADD_CREDIT_HINT}` };
  if (status === 408 || status === 429 || status >= 500) return { kind: 'limited', message, until };
  if (status === 404 || MODEL_UNAVAILABLE.test(text)) return { kind: 'model_rejected', message };
  if (CONVERSATION_ERROR.test(text)) return { kind: 'failed', message };
  if (status === 401 || status === 403 || INVALID_LOGIN.test(text))
    return { kind: 'refused', message: `${message}\n${loginHint}` };
  const isTransient = RATE_LIMIT.test(text) || (status === 0 && OUTAGE.test(text));
  return isTransient ? { kind: 'limited', message, until } : { kind: 'failed', message };
}
