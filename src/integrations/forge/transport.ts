// The HTTP and parsing code that the forges' clients share.
import * as z from 'zod';
import { toSingleLine, truncateText } from '../../lib/text.ts';
import { createHttpClient, describeNetworkError } from '../../platform/http.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { MASK } from '../../store/secrets.ts';
import { ForgeError } from './errors.ts';

/** The largest that both forges allow. */
export const PAGE_SIZE = 100;
export const timestampSchema = z.string().transform(Date.parse);
export const optionalStringSchema = z.string().nullish();

const TIMEOUT_MS = 30_000;
/** All other 4xx statuses are permanent errors, unless they report a rate limit. */
const TRANSIENT_STATUSES = [408, 409, 429];
const CERTIFICATE_ERROR = /CERT|UNABLE_TO_VERIFY/;
const CERTIFICATE_HINT =
  'For a private authority, set NODE_EXTRA_CA_CERTS, and restart the service: codearmy down, then up.';

interface Request {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** Sends each request once, follows no redirect, and masks `token` in errors. */
export function createTransport(url: string, token: string, env: Env) {
  const http = createHttpClient(url, env);
  const createError = (text: string, details?: ConstructorParameters<typeof ForgeError>[1]) =>
    new ForgeError(truncateText(toSingleLine(text.replaceAll(token, MASK)), 400), details);

  async function sendRequest(address: URL, request: Request) {
    try {
      const response = await http(address, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) });
      return { response, text: await response.text() };
    } catch (error) {
      const reason = describeNetworkError(error as Error);
      if (!CERTIFICATE_ERROR.test(reason)) throw createError(`${url} cannot be reached (${reason}).`);
      throw createError(`The certificate of ${url} is not trusted (${reason}). ${CERTIFICATE_HINT}`, {
        isPermanent: true,
      });
    }
  }

  const createStatusError = (text: string, status: number, retryAfterMs?: number) =>
    createError(text, {
      status,
      retryAfterMs,
      isPermanent: !retryAfterMs && status < 500 && !TRANSIENT_STATUSES.includes(status),
    });

  return { sendRequest, createError, createStatusError };
}

export function tryParseJson(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export async function parseResponse<T>(schema: z.ZodType<T>, response: Promise<unknown>): Promise<T> {
  const { data, error } = schema.safeParse(await response);
  if (error)
    throw new ForgeError(`The forge's response does not match its schema: ${z.prettifyError(error).slice(0, 300)}`);
  return data;
}

/** Caches the result of `load`, but not a rejection. */
export function memoizeAsync<T>(load: () => Promise<T>): () => Promise<T> {
  let cached: T | undefined;
  return async () => (cached ??= await load());
}

/** Built from the configured `url`, not from the project's own clone URL, so that the token goes only to that host. */
export function createGitAccess(url: string, projectPath: string, credentials: string) {
  const remote = `${url}/${projectPath}.git`;
  const header = `Authorization: Basic ${Buffer.from(credentials).toString('base64')}`;
  return { url: remote, config: { [`http.${remote}.extraHeader`]: header } };
}
