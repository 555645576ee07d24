import type { AgentSpec } from '../../engine/spec.ts';
import type { AgentCall, AgentExitReason } from '../agent.ts';
import { classifyApiError } from '../api-error.ts';
import { ADD_CREDIT_HINT } from '../provider-errors.ts';
import type { BridgeEvent } from './messages.ts';
import { getProgram, getProgramName } from './programs/index.ts';

/** The only code that the protocol defines for a provider's error. Programs report the others as text. */
const AUTH_REQUIRED_CODE = -32000;

/** As in "HTTP 401", "status code: 401", `"code":401`, and `"details":"401 Unauthorized"`. */
const HTTP_STATUS = /(?:\b(?:HTTP|status|code|details|error)\W{1,4})([45]\d\d)\b/i;
/** OpenAI's text for `insufficient_quota`, whose code a program may omit. Google's rate limits name a metric. */
const NO_CREDIT = /exceeded your current quota(?!.*(metric|rate-limit))/is;
/** The prefix of every error with the JSON-RPC code -32603, which says nothing about the provider. */
const GENERIC_PREFIX = /^Internal error:? ?/;
const INVALID_OPTION = /(unknown|unrecognized|unexpected|invalid) (option|argument|flag|value)|^(usage|options):/im;
const UNWRITABLE_HOME = /EROFS|read-only file ?system/i;

const HOME_HINT = "The program's home must be writable: list it under `sandbox.write`.";
const COMMAND_HINT = "Check the role's `command` or `args`, which must start the program's ACP mode.";

/** Classifies the `text` of a provider's error. Some programs use the HTTP status as the JSON-RPC `code`. */
export function classifyProviderError(spec: AgentSpec, text: string, code = 0): AgentExitReason {
  const message = `${getProgramName(spec)}: ${text.replace(GENERIC_PREFIX, '') || text}`;
  if (NO_CREDIT.test(text)) return { kind: 'refused', message: `${message}\n${ADD_CREDIT_HINT}` };
  const status = Number(HTTP_STATUS.exec(text)?.[1]) || (code >= 400 && code < 500 ? code : undefined);
  return classifyApiError({ message, status }, getProgram(spec).loginHint);
}

export function classifyError(
  { spec, sandboxed }: AgentCall,
  { stage, code, text }: Extract<BridgeEvent, { type: 'error' }>,
  stderr: string,
): AgentExitReason {
  const name = getProgramName(spec);
  const message = `${name}: ${text}`;
  if (code === AUTH_REQUIRED_CODE) return { kind: 'refused', message: `${message}\n${getProgram(spec).loginHint}` };
  if (stage !== 'prompt' && UNWRITABLE_HOME.test(text + stderr))
    return { kind: 'refused', message: `${message}\n${stderr}\n${HOME_HINT}` };
  if (stage === 'start') {
    const isPermanent =
      /^(spawn |No response|Unsupported|Exited with code 0)/.test(text) || INVALID_OPTION.test(stderr);
    // A program may exit without a message if it cannot write to its home.
    const homeHint = sandboxed && !isPermanent ? ` ${HOME_HINT}` : '';
    const description = `${name} did not start an ACP connection: ${text}. ${COMMAND_HINT}${homeHint}\n${stderr}`;
    return { kind: isPermanent ? 'refused' : 'failed', message: description.trim() };
  }
  if (stage === 'resume') return { kind: 'session_lost' };
  if (stage === 'model') return { kind: 'model_rejected', message };
  const exitReason = classifyProviderError(spec, text, code);
  // Without a code, the program may have crashed.
  const needsStderr = exitReason.kind === 'failed' && code === undefined;
  return needsStderr ? { kind: 'failed', message: `${message}\n${stderr}`.trim() } : exitReason;
}
