import * as z from 'zod';
import { FORGES, type ForgeConfig } from '../../engine/forges.ts';
import { isUnencrypted } from '../../lib/address.ts';
import { InputError } from '../../lib/errors.ts';
import { readJsonIfExists, writeJson } from '../../platform/fs/json-file.ts';
import type { RunPaths } from '../../platform/home/paths.ts';
import { loadSecrets, maskText } from '../../store/secrets.ts';
import { FORGE_PROVIDERS } from './index.ts';

const TokenFile = z.object({
  /** Keyed by forge URL, so that a configuration change never sends a token to another host. */
  tokens: z.record(z.string(), z.string()),
});

/** The only source of tokens. Throws if `url` would receive one unencrypted, unless `env` allows that. */
export async function findCallerToken({ id, url }: ForgeConfig, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const { allowHttpVariable } = FORGES[id];
  const token = await FORGE_PROVIDERS[id].findToken(url, env);
  if (token && isUnencrypted(new URL(url)) && !env[allowHttpVariable])
    throw new InputError(`${url} would get the token unencrypted. Use https, or set ${allowHttpVariable}=1.`);
  return token;
}

/** The service may have been started from any shell, so each run stores its own token until it is cleaned. */
export async function saveForgeToken(paths: RunPaths, url: string, token: string | undefined): Promise<void> {
  if (!token) return;
  const tokens = readJsonIfExists(paths.forgeToken, TokenFile)?.tokens;
  await writeJson(paths.forgeToken, { tokens: { ...tokens, [url]: token } }, 0o600);
}

export const readForgeToken = (paths: RunPaths, url: string): string | undefined =>
  readJsonIfExists(paths.forgeToken, TokenFile)?.tokens[url];

/** Returns the function that masks secrets and tokens in all text sent to the forge. */
export function createForgeRedactor(paths: RunPaths): (text: string) => string {
  const tokens = Object.values(readJsonIfExists(paths.forgeToken, TokenFile)?.tokens ?? {});
  const { redact } = loadSecrets(paths);
  return (text) => maskText(redact(text), tokens);
}
