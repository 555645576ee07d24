import { type ForgeConfig, findForge } from '../../engine/forges.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { loadChatSecrets } from '../../store/chat.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createPermanentError } from './errors.ts';
import type { Forge } from './forge.ts';
import { FORGE_PROVIDERS } from './index.ts';
import { readForgeToken } from './token.ts';

/** Runs with the same project, token and proxy share a client, and thus its rate limiter. */
const clients = new Map<string, Promise<Forge>>();

export async function openRunForge({ spec, paths }: Pick<RunRecord, 'spec' | 'paths'>): Promise<Forge | undefined> {
  const config = findForge(spec.config);
  return config && openForge(config, readForgeToken(paths, config.url), loadChatSecrets(paths).env);
}

/** `env` has the proxy variables of the run's shell, because the service may have been started from another. */
export async function openForge(config: ForgeConfig, token: string | undefined, env: Env): Promise<Forge> {
  const { id, url, project } = config;
  const provider = FORGE_PROVIDERS[id];
  const variable = provider.getTokenVariable(url);
  if (!token) throw createPermanentError(`${variable} is not set. ${provider.describeTokenSetup(url)}`);
  // The error of `fetch` for an invalid header would contain the token.
  if (!/^[!-~]+$/.test(token)) throw createPermanentError(`${variable} contains an invalid character.`);
  const proxies = Object.entries(env).filter(([name]) => /_proxy$/i.test(name));
  const key = JSON.stringify([id, url, project, token, proxies]);
  const client = clients.get(key) ?? provider.createClient({ url, project, token, env });
  clients.set(key, client);
  return client;
}
