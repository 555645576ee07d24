// Which host a token belongs to follows the rules of GitHub's CLI, `gh`.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { FORGES } from '../../../engine/forges.ts';
import type { ForgeProvider } from '../forge.ts';

const CLOUD_VARIABLES = ['GH_TOKEN', 'GITHUB_TOKEN'] as const;
const SERVER_VARIABLES = ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'] as const;
/** `gh` may wait for the user to unlock a keyring. */
const CLI_TIMEOUT_MS = 30_000;

/** Whether GitHub hosts `url`. Any other address is an Enterprise Server. */
export const isCloudUrl = (url: string): boolean => /^(github|[^.]+\.ghe)\.com$/.test(new URL(url).host);

export const listTokenVariables = (url: string) => (isCloudUrl(url) ? CLOUD_VARIABLES : SERVER_VARIABLES);

export const findToken: ForgeProvider['findToken'] = async (url, env) => {
  const { host } = new URL(url);
  const isForAnotherServer = !isCloudUrl(url) && env.GH_HOST && env.GH_HOST.toLowerCase() !== host;
  const values = isForAnotherServer ? [] : listTokenVariables(url).map((name) => env[name]?.trim());
  return values.find(Boolean) ?? readCliToken(host, env);
};

export const findSiteUrl: ForgeProvider['findSiteUrl'] = async (hostname, configuredUrl, env) => {
  if (configuredUrl && new URL(configuredUrl).hostname === hostname) return configuredUrl;
  if (/^(ssh\.|www\.)?github\.com$/.test(hostname)) return FORGES.github.publicUrl;
  const isKnown = env.GH_HOST?.toLowerCase() === hostname || (await readCliToken(hostname, env));
  return isKnown ? `https://${hostname}` : undefined;
};

/** The stored login for `host`. The variables are removed, because `gh` would return one of them for any host. */
async function readCliToken(host: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const variables: string[] = [...CLOUD_VARIABLES, ...SERVER_VARIABLES];
  const cliEnv = Object.fromEntries(Object.entries(env).filter(([name]) => !variables.includes(name)));
  const result = await promisify(execFile)('gh', ['auth', 'token', `--hostname=${host}`], {
    env: cliEnv,
    timeout: CLI_TIMEOUT_MS,
  }).catch(() => undefined);
  return result?.stdout.trim() || undefined;
}
