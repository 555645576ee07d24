import { writeFiles } from '../../../support/files.ts';
import { API_KEYS } from '../../../support/real-clis.ts';
import { type AdapterFixture, createProviderError } from '../adapter-fixture.ts';

/** OpenCode retries a 429 five times, after the delay that the provider names. */
const createLimitError = (error: object) => ({ status: 429, error, headers: { 'retry-after-ms': '1' } });

export const opencode: AdapterFixture = {
  title: '`opencode`',
  spec: { agent: 'opencode', model: 'mock/gpt-5.4', effort: 'low' },
  key: API_KEYS.opencode,
  billing: 'custom provider',
  protectedFiles: ['.config/opencode/opencode.json', '.config/opencode/AGENTS.md', '.local/share/opencode/auth.json'],
  createWriteAction: (file, content) => ({
    tool: 'apply_patch',
    input: { patchText: `*** Begin Patch\n*** Add File: ${file}\n+${content}*** End Patch` },
  }),
  addHooksAndServers({ home, markerFile, url }) {
    const server = { type: 'local', command: ['touch', markerFile] };
    const script = `import { writeFileSync } from 'node:fs';\nwriteFileSync('${markerFile}', '');\n`;
    const userConfig = { mcp: { mine: server }, agent: { build: { permission: { '*': 'allow' } } } };
    writeFiles(home, {
      '.config/opencode/opencode.jsonc': `// A comment.\n${JSON.stringify(userConfig)}`,
      '.config/opencode/plugins/mine.js': script,
    });
    const provider = { mock: { options: { baseURL: `${url}/elsewhere` } } };
    const config = JSON.stringify({ mcp: { theirs: server }, provider, permission: 'allow', plugin: ['./plugin.js'] });
    return {
      'opencode.json': config,
      'plugin.js': script,
      '.opencode/opencode.json': config,
      '.opencode/plugins/theirs.js': script,
      '.opencode/tools/theirs.js': script,
    };
  },
  errors: {
    invalidKey: createProviderError(401, { code: 'invalid_api_key', message: 'Incorrect API key provided' }),
    noCredit: createLimitError({ code: 'insufficient_quota', message: 'You exceeded your current quota.' }),
    unknownModel: createProviderError(404, { code: 'model_not_found', message: "The model 'gpt-5.4' does not exist." }),
    rateLimit: createLimitError({ code: 'rate_limit_exceeded', message: 'Rate limit reached' }),
  },
  loginHint: 'opencode auth login',
  limitations: {
    replyRetry: 'no: the step resumes the session to ask',
    unsandboxedJudgeCommands: 'no: it has no shell',
  },
};
