import { createRequesterFn, type RequestOptions } from '@gitbeaker/requester-utils';
import type { Env } from '../../../platform/process/spawn.ts';
import { RateLimiter } from '../rate-limiter.ts';
import { createTransport, tryParseJson } from '../transport.ts';

/** GitLab.com allows 60 new notes a minute for each user. */
const NOTE_LIMIT = { count: 50, windowMs: 60_000 };

/** Sends each request once. Gitbeaker's requester retries a POST after a 502, and its errors contain the token. */
export function createRequester(url: string, token: string, env: Env) {
  const rateLimiter = new RateLimiter('GitLab', [NOTE_LIMIT]);
  const { sendRequest, createError, createStatusError } = createTransport(url, token, env);

  async function callEndpoint(endpoint: string, options: RequestOptions = {}) {
    const { method = 'GET', prefixUrl = '', headers, body, searchParams } = options;
    rateLimiter.acquirePermit(method === 'POST' && endpoint.endsWith('/notes'));
    const requestUrl = new URL(`${prefixUrl.replace(/\/$/, '')}/${endpoint}`);
    requestUrl.search = searchParams ?? '';
    // No file is uploaded, so `body` is always JSON.
    const { response, text } = await sendRequest(requestUrl, { method, headers, body: body as string | undefined });

    const { status } = response;
    const json = tryParseJson(text);
    if (response.ok && (json !== undefined || endpoint.endsWith('/trace'))) {
      const content = endpoint.endsWith('/trace') ? text : json;
      return { status, headers: Object.fromEntries(response.headers), body: content };
    }
    if (response.ok) throw createError(`${url} answers with a page, not with GitLab's API.`);
    const errorDetail =
      json?.error_description ?? json?.message ?? json?.error ?? response.headers.get('location') ?? '';
    const retryAfterMs = status === 429 ? (Number(response.headers.get('retry-after')) || 60) * 1000 : undefined;
    if (retryAfterMs) rateLimiter.blockRequests(retryAfterMs);
    throw createStatusError(
      `GitLab answered ${status} to ${method} ${requestUrl.pathname.replace(/.*\/api\/v4/, '')}` +
        (errorDetail ? `: ${typeof errorDetail === 'string' ? errorDetail : JSON.stringify(errorDetail)}` : ''),
      status,
      retryAfterMs,
    );
  }

  return createRequesterFn(async (_, options) => options, callEndpoint);
}
