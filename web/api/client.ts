import type * as z from 'zod';
import type { ErrorBody } from '../../src/api/http/errors.ts';
import type { ROUTES } from '../../src/api/http/routes.ts';
import { fetchWithToken } from './token.ts';

type Routes = typeof ROUTES;
export type RouteKey = keyof Routes;
export type ApiInput<Key extends RouteKey> = z.input<Routes[Key]['input']>;
export type ApiOutput<Key extends RouteKey> = Awaited<ReturnType<Routes[Key]['handle']>>;

export type Run = ApiOutput<'GET /api/runs/:id/overview'>;
export type TaskSummary = ApiOutput<'GET /api/runs/:id/tasks'>['tasks'][number];

/** The server did not respond. */
export class NetworkError extends Error {}

/** The fields of `input` that are not path parameters become the query or the body. */
export async function callApi<Key extends RouteKey>(key: Key, input: ApiInput<Key>): Promise<ApiOutput<Key>> {
  const [method, template = ''] = key.split(' ');
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = template.replace(/:(\w+)/g, (_, name) => {
    const value = encodeURIComponent(String(fields.get(name)));
    fields.delete(name);
    return value;
  });
  const query = new URLSearchParams([...fields].map(([name, value]) => [name, String(value)]));
  const response = await fetchWithToken(method === 'GET' ? `${path}?${query}` : path, {
    method,
    headers: { 'Content-Type': 'application/json' },
    body: method === 'GET' ? undefined : JSON.stringify(Object.fromEntries(fields)),
  }).catch((error) => Promise.reject(new NetworkError(error.message)));
  const body = await response.json();
  if (!response.ok) throw new Error((body as ErrorBody).error.message);
  return body;
}
