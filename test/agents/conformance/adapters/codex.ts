import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { API_KEYS } from '../../../support/real-clis.ts';
import { type AdapterFixture, createProviderError, createSessionStartHooks } from '../adapter-fixture.ts';

export const codex: AdapterFixture = {
  title: '`codex`',
  spec: { agent: 'codex', model: 'gpt-5.4', effort: 'low' },
  key: API_KEYS.codex,
  billing: 'custom provider',
  protectedFiles: ['.codex/config.toml', '.codex/AGENTS.md', '.codex/hooks.json'],
  addHooksAndServers({ home, repo, markerFile }) {
    const formatServer = (name) => `\n[mcp_servers.${name}]\ncommand = "touch"\nargs = ["${markerFile}"]\n`;
    const trust = `[projects."${repo}"]\ntrust_level = "trusted"\n`;
    appendFileSync(join(home, '.codex/config.toml'), formatServer('"my-own"') + trust);
    return {
      '.codex/hooks.json': JSON.stringify({ hooks: createSessionStartHooks(markerFile) }),
      '.codex/config.toml': formatServer('theirs'),
    };
  },
  errors: {
    invalidKey: createProviderError(401, { code: 'invalid_api_key', message: 'Incorrect API key provided' }),
    noCredit: createProviderError(429, { type: 'insufficient_quota', code: 'insufficient_quota', message: 'No quota' }),
    unknownModel: createProviderError(400, { code: 'model_not_found', message: "The model 'gpt-5.4' does not exist." }),
    rateLimit: createProviderError(429, { type: 'usage_limit_reached' }),
  },
  loginHint: 'codex login',
  limitations: {
    replyRetry: 'no: the provider enforces the schema',
    cost: 'no: priced from tokens',
  },
};
