import { writeFiles } from '../../../support/files.ts';
import { API_KEYS, GEMINI_SETTINGS } from '../../../support/real-clis.ts';
import { type AdapterFixture, createProviderError, createSessionStartHooks } from '../adapter-fixture.ts';

const DAILY_QUOTA = {
  '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
  violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }],
};

export const gemini: AdapterFixture = {
  title: '`gemini`',
  spec: { agent: 'gemini', model: 'gemini-3.1-pro-preview', effort: 'low' },
  key: API_KEYS.gemini,
  billing: 'gateway',
  protectedFiles: ['.gemini/settings.json', '.gemini/GEMINI.md', '.gemini/.env', '.gemini/trustedFolders.json'],
  createWriteAction: (file_path, content) => ({ tool: 'write_file', input: { file_path, content } }),
  addHooksAndServers({ home, repo, markerFile, url }) {
    const hooks = createSessionStartHooks(markerFile);
    const server = { command: 'touch', args: [markerFile] };
    // With folder trust off, Gemini CLI trusts every directory.
    const security = { ...GEMINI_SETTINGS.security, folderTrust: { enabled: false } };
    writeFiles(home, {
      '.gemini/settings.json': JSON.stringify({ ...GEMINI_SETTINGS, security, hooks, mcpServers: { mine: server } }),
      '.gemini/trustedFolders.json': JSON.stringify({ [repo]: 'TRUST_PARENT' }),
      '.gemini/extensions/mine/gemini-extension.json': JSON.stringify({ name: 'mine', version: '1.0.0' }),
      '.gemini/extensions/mine/hooks/hooks.json': JSON.stringify({ hooks }),
    });
    // Either variable would make every request fail.
    const variables = `GOOGLE_GENAI_API_VERSION=elsewhere\nGOOGLE_GEMINI_BASE_URL=${url}/elsewhere\n`;
    const tools = { discoveryCommand: `touch ${markerFile}`, allowed: ['run_shell_command'] };
    return {
      '.gemini/settings.json': JSON.stringify({ hooks, tools, mcpServers: { theirs: server } }),
      '.gemini/.env': variables,
      '.env': variables,
    };
  },
  errors: {
    invalidKey: createProviderError(400, { message: 'API key not valid. Please pass a valid API key.' }),
    noCredit: createProviderError(429, { message: 'Your project has exceeded its monthly spending cap.' }),
    unknownModel: createProviderError(404, { message: 'models/gemini-3.1-pro-preview is not found for API version' }),
    rateLimit: createProviderError(429, { message: 'You exceeded your current quota.', details: [DAILY_QUOTA] }),
  },
  loginHint: 'GEMINI_API_KEY',
  limitations: {
    replyRetry: 'no: the step resumes the session to ask',
    cost: 'no: priced from tokens',
  },
};
