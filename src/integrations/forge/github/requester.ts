import pLimit from 'p-limit';
import * as z from 'zod';
import { ForgeError } from '../errors.ts';
import type { ClientOptions } from '../forge.ts';
import { RateLimiter } from '../rate-limiter.ts';
import { createTransport, PAGE_SIZE, parseResponse, tryParseJson } from '../transport.ts';
import { isCloudUrl } from './auth.ts';

const MAX_CACHED_RESPONSE_COUNT = 1000;
const MINUTE_MS = 60_000;
/** GitHub allows 80 a minute and 500 an hour for each user. */
const CREATION_LIMITS = [
  { count: 60, windowMs: MINUTE_MS },
  { count: 450, windowMs: 60 * MINUTE_MS },
];
/** The HTTP equivalents of GraphQL's error types. An error without a type is a server error. */
const GRAPHQL_ERROR_STATUSES: Record<string, number> = {
  NOT_FOUND: 404,
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  UNPROCESSABLE: 422,
  RATE_LIMITED: 429,
  RATE_LIMIT: 429,
};

type Query = Record<string, string | number>;
type RequestBody = Record<string, unknown>;
type Method = 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';
export type Requester = ReturnType<typeof createRequester>;

/** The limits apply to a user, so the clients of all projects share them. GitHub asks for writes in series. */
const accounts = new Map<string, { rateLimiter: RateLimiter; runExclusive: ReturnType<typeof pLimit> }>();

/** A `path` that starts with `/` is relative to the API's root, and any other to the repository. */
export function createRequester({ url, project, token, env }: ClientOptions) {
  const cloudUrl = isCloudUrl(url) ? url.replace('://', '://api.') : undefined;
  const restUrl = cloudUrl ?? `${url}/api/v3`;
  const graphqlUrl = new URL(`${cloudUrl ?? `${url}/api`}/graphql`);
  const { sendRequest, createError, createStatusError } = createTransport(url, token, env);
  const account = accounts.get(`${url} ${token}`) ?? {
    rateLimiter: new RateLimiter('GitHub', CREATION_LIMITS),
    runExclusive: pLimit(1),
  };
  accounts.set(`${url} ${token}`, account);
  const { rateLimiter, runExclusive } = account;
  /** Least recently used first. */
  const cachedResponses = new Map<string, { etag: string; json: unknown }>();

  function resolveUrl(path: string, query: Query = {}): URL {
    const address = new URL(restUrl + (path.startsWith('/') ? path : `/repos/${project}${path && `/${path}`}`));
    for (const [name, value] of Object.entries(query)) address.searchParams.set(name, String(value));
    return address;
  }

  async function sendAuthenticated(method: Method, address: URL, body?: RequestBody, etag?: string) {
    const isQuery = address === graphqlUrl && !String(body?.query).startsWith('mutation');
    rateLimiter.acquirePermit(method === 'POST' && !isQuery);
    const headers = {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${token}`,
      'user-agent': 'codearmy',
      'x-github-api-version': '2022-11-28',
      ...(body && { 'content-type': 'application/json' }),
      ...(etag && { 'if-none-match': etag }),
    };
    const request = { method, headers, body: body && JSON.stringify(body) };
    const result = await sendRequest(address, request);
    // A renamed repository redirects to its id. No other redirect is followed, because the token would go with it.
    const location = result.response.headers.get('location') ?? '';
    const isRenamed = [301, 307].includes(result.response.status) && location.startsWith(`${restUrl}/repositories/`);
    return isRenamed ? sendRequest(new URL(location), request) : result;
  }

  function createResponseError(request: string, status: number, headers: Pick<Headers, 'get'>, detail: string) {
    const retryAfterMs = [403, 429].includes(status) ? findRateLimitDelay(status, headers, detail) : undefined;
    if (retryAfterMs) rateLimiter.blockRequests(retryAfterMs);
    return createStatusError(`GitHub answered ${status} to ${request}${detail && `: ${detail}`}`, status, retryAfterMs);
  }

  function parseJsonResponse(
    method: Method,
    address: URL,
    { response, text }: Awaited<ReturnType<typeof sendRequest>>,
  ) {
    const json = tryParseJson(text);
    if (response.ok && (json !== undefined || text === '')) return json;
    if (response.ok) throw createError(`${url} answers with a page, not with GitHub's API.`);
    const details = [
      json?.message,
      ...[json?.errors ?? []].flat().map((error) => error.message ?? error.code ?? error),
    ];
    const request = `${method} ${address.pathname.replace(/.*\/api\/v3/, '')}`;
    throw createResponseError(request, response.status, response.headers, details.filter(Boolean).join('; '));
  }

  /** A conditional request: a 304 does not count towards the primary rate limit. */
  async function getJson(address: URL): Promise<unknown> {
    const cached = cachedResponses.get(address.href);
    const result = await sendAuthenticated('GET', address, undefined, cached?.etag);
    const { etag, json } =
      cached && result.response.status === 304
        ? cached
        : { etag: result.response.headers.get('etag'), json: parseJsonResponse('GET', address, result) };
    cachedResponses.delete(address.href);
    if (etag) cachedResponses.set(address.href, { etag, json });
    const [oldestKey = ''] = cachedResponses.keys();
    if (cachedResponses.size > MAX_CACHED_RESPONSE_COUNT) cachedResponses.delete(oldestKey);
    return json;
  }

  async function postGraphql(query: string, variables: object): Promise<unknown> {
    const result = await sendAuthenticated('POST', graphqlUrl, { query, variables });
    const json = parseJsonResponse('POST', graphqlUrl, result);
    const [error] = json?.errors ?? [];
    if (!error) return json?.data;
    const status = GRAPHQL_ERROR_STATUSES[error.type] ?? 500;
    throw createResponseError('a GraphQL request', status, result.response.headers, String(error.message));
  }

  return {
    get: <T>(schema: z.ZodType<T>, path: string, query?: Query) =>
      parseResponse(schema, getJson(resolveUrl(path, query))),

    /** `field` names the array in a response that is an object. */
    async list<T>(schema: z.ZodType<T>, path: string, query: Query = {}, field?: string): Promise<T[]> {
      const pageSchema = z.preprocess((json) => (field ? Reflect.get(Object(json), field) : json), schema.array());
      const items: T[] = [];
      // `Link` is not used: an unchanged full page answers 304, although a new page may follow it.
      for (let page = 1; items.length === (page - 1) * PAGE_SIZE; page++) {
        const address = resolveUrl(path, { ...query, per_page: PAGE_SIZE, page });
        items.push(...(await parseResponse(pageSchema, getJson(address))));
      }
      return items;
    },

    write: (method: Exclude<Method, 'GET'>, path: string, body?: RequestBody): Promise<unknown> =>
      runExclusive(async () =>
        parseJsonResponse(method, resolveUrl(path), await sendAuthenticated(method, resolveUrl(path), body)),
      ),

    /** Declares the variables `$owner` and `$name` of the repository for a query that uses them. */
    graphql<T>(schema: z.ZodType<T>, query: string, variables: object = {}): Promise<T> {
      const [owner, name] = project.split('/');
      return parseResponse(
        schema,
        postGraphql(query, { ...(query.includes('$owner') && { owner, name }), ...variables }),
      );
    },

    /** Follows the redirect to a signed URL on another host, without the token. */
    async download(path: string): Promise<string> {
      const result = await sendAuthenticated('GET', resolveUrl(path));
      const location = result.response.status === 302 && result.response.headers.get('location');
      if (!location) return result.response.ok ? result.text : parseJsonResponse('GET', resolveUrl(path), result);
      const address = new URL(location, restUrl);
      const { response, text } = await createTransport(address.origin, token, env).sendRequest(address, {});
      if (response.ok) return text;
      throw new ForgeError(`${address.origin} answered ${response.status} to a download.`, { status: response.status });
    },
  };
}

/** Returns undefined for a 403 that is not a rate limit. */
function findRateLimitDelay(status: number, headers: Pick<Headers, 'get'>, message: string): number | undefined {
  const retryAfterMs = Number(headers.get('retry-after')) * 1000;
  if (retryAfterMs > 0) return retryAfterMs;
  if (headers.get('x-ratelimit-remaining') === '0') {
    // Measured on the server's clock.
    const now = Date.parse(headers.get('date') ?? '') || Date.now();
    return Math.max(1000, Number(headers.get('x-ratelimit-reset')) * 1000 - now || MINUTE_MS);
  }
  return status === 429 || /rate limit|abuse detection/i.test(message) ? MINUTE_MS : undefined;
}

/** Keeps the slashes of a branch name, which the API expects unencoded. */
export const encodeRef = (ref: string): string => ref.split('/').map(encodeURIComponent).join('/');
