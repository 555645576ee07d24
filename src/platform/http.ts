import { EnvHttpProxyAgent, fetch, type RequestInit } from 'undici';
import { getErrorCode } from '../lib/errors.ts';
import type { Env } from './process/spawn.ts';

/**
 * Returns a `fetch` that uses the proxy that `env` configures for `url`, which Node's built-in `fetch` ignores.
 * By default redirects are not followed, because they would forward credentials to another address.
 */
export function createHttpClient(url: string, env: Env, redirect: 'manual' | 'follow' = 'manual') {
  const getVariable = (name: string) => env[name] || env[name.toUpperCase()] || '';
  // As in git, a proxy without a scheme defaults to `http://`.
  const proxy = getVariable(url.startsWith('https:') ? 'https_proxy' : 'http_proxy').replace(
    /^(?!\w+:\/\/)./,
    'http://$&',
  );
  let dispatcher: EnvHttpProxyAgent | undefined;
  return async (address: URL | string, request: RequestInit) => {
    dispatcher ??= new EnvHttpProxyAgent({ httpProxy: proxy, httpsProxy: proxy, noProxy: getVariable('no_proxy') });
    return fetch(address, { ...request, dispatcher, redirect });
  };
}

/** The cause of a failed request, without `error.message`, which may contain the URL or the proxy's password. */
export function describeNetworkError(error: Error): string {
  if (error.cause instanceof Error) return describeNetworkError(error.cause);
  const proxyStatus = /^Proxy response \((\d+)\)/.exec(error.message)?.[1];
  const code = getErrorCode(error);
  return proxyStatus ? `the proxy answered ${proxyStatus}` : typeof code === 'string' ? code : error.name;
}
