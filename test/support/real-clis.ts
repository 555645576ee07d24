import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { lock } from 'proper-lockfile';

const CLIS_DIRECTORY = fileURLToPath(new URL('../clis', import.meta.url));

/** The keys that reach the model, by which a test can tell that the user's own settings were used. */
export const API_KEYS = {
  claude: 'key-from-the-helper',
  codex: 'key-of-the-provider',
  gemini: 'key-from-the-env-file',
  opencode: 'key-from-the-config',
};

/**
 * Makes `home` the home of a user whose own settings send every CLI to the model at `url`: Claude Code and Gemini CLI
 * through a gateway, Codex and OpenCode through a custom provider. Returns that user's whole environment.
 */
export async function setUpRealClis(home: string, url: string): Promise<Record<string, string>> {
  await installClis();
  for (const directory of ['.claude', '.codex', '.gemini', '.config/opencode'])
    await mkdir(join(home, directory), { recursive: true });
  const settings = { apiKeyHelper: `echo ${API_KEYS.claude}`, env: { ANTHROPIC_BASE_URL: url } };
  await writeFile(join(home, '.claude', 'settings.json'), JSON.stringify(settings));
  await writeFile(join(home, '.codex', 'config.toml'), renderCodexConfig(url));
  await writeFile(join(home, '.gemini', 'settings.json'), JSON.stringify(GEMINI_SETTINGS));
  await writeFile(join(home, '.gemini', '.env'), `GEMINI_API_KEY=${API_KEYS.gemini}\nGOOGLE_GEMINI_BASE_URL=${url}\n`);
  await writeFile(join(home, '.config/opencode', 'opencode.json'), JSON.stringify(createOpencodeConfig(url)));
  // OpenCode spends two seconds of each start on its built-in list of models, and the mock's model is not in it.
  const modelsFile = join(home, 'opencode-models.json');
  await writeFile(modelsFile, '{}');
  return {
    HOME: home,
    PATH: [join(CLIS_DIRECTORY, 'node_modules', '.bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter),
    MOCK_PROVIDER_KEY: API_KEYS.codex,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_MODELS_PATH: modelsFile,
  };
}

export const GEMINI_SETTINGS = {
  general: { maxAttempts: 1 },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: 'gemini-api-key' } },
};

function createOpencodeConfig(url: string) {
  const model = { reasoning: true, cost: { input: 2.5, cache_read: 0.25, output: 15 } };
  const options = { baseURL: `${url}/v1`, apiKey: API_KEYS.opencode };
  return {
    model: 'mock/gpt-5.4',
    provider: { mock: { npm: '@ai-sdk/openai-compatible', options, models: { 'gpt-5.4': model } } },
  };
}

const renderCodexConfig = (url: string) => `model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MOCK_PROVIDER_KEY"
request_max_retries = 0
stream_max_retries = 0
`;

export async function installClis() {
  const markerFile = join(CLIS_DIRECTORY, 'node_modules', '.installed');
  const expected = await readFile(join(CLIS_DIRECTORY, 'package-lock.json'), 'utf8');
  const isCurrent = async () => existsSync(markerFile) && (await readFile(markerFile, 'utf8')) === expected;
  if (await isCurrent()) return;
  const release = await lock(join(CLIS_DIRECTORY, 'package.json'), {
    stale: 60_000,
    retries: { retries: 280, factor: 1 },
  });
  try {
    if (await isCurrent()) return;
    // `npm test` names the outer project in these, and npm would install there.
    const env = { npm_config_local_prefix: undefined, npm_config_prefix: undefined };
    await execa('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: CLIS_DIRECTORY, env });
    // These put the native binaries in place. Whether npm runs install scripts depends on its version and settings.
    for (const script of ['@anthropic-ai/claude-code/install.cjs', 'opencode-ai/postinstall.mjs']) {
      const file = join(CLIS_DIRECTORY, 'node_modules', script);
      // The OpenCode script starts its binary, which creates directories in the home directory.
      const home = join(CLIS_DIRECTORY, 'node_modules', '.home');
      await execa(process.execPath, [file], {
        cwd: dirname(file),
        env: { PATH: process.env.PATH, HOME: home },
        extendEnv: false,
      });
    }
    await writeFile(markerFile, expected);
  } finally {
    await release();
  }
}
