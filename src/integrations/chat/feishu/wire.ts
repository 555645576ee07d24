import * as z from 'zod';
import { escapeControlCharacters, truncateText } from '../../../lib/text.ts';
import { MessageRefusedError } from '../chat.ts';

/** Feishu parses mentions, styles and links even in a text message, so use full-width brackets instead. */
export const escapeMarkup = (text: string): string =>
  escapeControlCharacters(text).replaceAll('<', '＜').replaceAll('](', '］(');

const ResponseBody = z.object({ code: z.number(), msg: z.string().optional() });

const HINTS: Record<number, string> = {
  19021: "Check FEISHU_WEBHOOK_SECRET and this machine's clock.",
  19022: "Add this machine's address to the bot's IP list.",
  19024: 'Add "codearmy" to the bot\'s keywords.',
};

/** Sensitive content, excessive length, and a failed data loss prevention review. */
const CONTENT_ERROR_CODES = [230022, 230025, 230028];
/** Rate limits, a message that is still being sent, and the bot's credentials. */
const RETRYABLE_CODES = [11232, 11233, 230020, 230049, 19021, 19022];
/** The API gateway's codes, for access tokens and quotas, start here. */
const MIN_GATEWAY_CODE = 99_990_000;

/** A failure may come with HTTP 200. Only code 0 is success. */
export function assertSuccess(body: unknown, status = 200): void {
  const { code, msg = '' } = ResponseBody.safeParse(body).data ?? {};
  if (code === undefined) throw new Error(`The response (HTTP ${status}) is not from Feishu's API.`);
  if (code === 0) return;
  const message = `Feishu answered ${code}: ${truncateText(msg, 200)}. ${HINTS[code] ?? ''}`.trim();
  const isRetryable = status === 429 || status >= 500 || code >= MIN_GATEWAY_CODE || RETRYABLE_CODES.includes(code);
  throw isRetryable ? new Error(message) : new MessageRefusedError(message, code, CONTENT_ERROR_CODES.includes(code));
}
