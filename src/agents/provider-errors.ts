// Patterns for the error messages of providers and gateways. They apply to every CLI that relays those messages.
import { joinPatterns } from '../lib/patterns.ts';
import type { AgentExitReason } from './agent.ts';

export const ADD_CREDIT_HINT = 'Add credit to the account, raise its spending limit, or use another account.';

/** The account is disabled, or has reached a spending limit. */
export const ACCOUNT_UNUSABLE = joinPatterns(
  [
    /specified (\w+ )?API usage limits?/,
    /out of (extra usage|usage credits|credits)/,
    /billing.(hard.limit|not.active)/,
    /insufficient_quota|insufficient (balance|credits)|spend cap/,
    /(organization|account|workspace) (has been|is|was) (disabled|deactivated|suspended)/,
  ],
  'i',
);

/** The model does not exist, or this account may not use it or its long context window. */
export const MODEL_UNAVAILABLE = joinPatterns(
  [
    /model_not_found|(unknown|invalid|unsupported) model/,
    /\bmodel\b.{0,80}\b(not (exist|found|supported)|is invalid|has been (deprecated|retired))/,
    /not have access to (the |this )?model/,
    /required for (long|1M) context|long context beta/,
  ],
  'i',
);

/** Errors that the content of one conversation causes, so that they say nothing about other tasks. */
export const CONVERSATION_ERROR = joinPatterns(
  [
    /(prompt|input) is too long|input_too_large|request.too.large|context.(window|length)/,
    /input token count.{0,40}exceeds/,
    /(usage|content).(policy|filter)|invalid.prompt/,
  ],
  'i',
);

/** Whether the call failed, and its message does not attribute that to the content of the conversation. */
export const mayBeProviderError = (exitReason: AgentExitReason): boolean =>
  exitReason.kind === 'failed' && !CONVERSATION_ERROR.test(exitReason.message);
