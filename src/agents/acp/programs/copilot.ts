import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../../platform/process/spawn.ts';
import { getCredentialPaths, getUserHome } from '../../../platform/sandbox/paths.ts';
import { parseCommentedJson, prepareReadOnlyHomePaths, readSettings } from '../../installation.ts';
import type { KnownProgram } from './program.ts';

const LOADED_FROM_HOME = {
  'settings.json': '{}\n',
  'mcp-config.json': '{ "mcpServers": {} }\n',
  'copilot-instructions.md': '',
  agents: null,
  hooks: null,
  'installed-plugins': null,
  skills: null,
};
const REPOSITORY_SERVER_FILES = ['.mcp.json', '.github/mcp.json'];

const ServerConfig = z.object({ mcpServers: z.record(z.string(), z.unknown()).default({}) });

const getHome = (env: Env) => env.COPILOT_HOME || join(getUserHome(env), '.copilot');

export const copilot: KnownProgram = {
  credentials: ['COPILOT_GITHUB_TOKEN', 'COPILOT_PROVIDER_API_KEY', 'COPILOT_PROVIDER_BEARER_TOKEN'],
  listLoginFiles: (env) => [join(getHome(env), 'config.json')],
  loginHint: 'Run `copilot login`, or set COPILOT_GITHUB_TOKEN (agents do not get GH_TOKEN or GITHUB_TOKEN).',
  tokenScope: 'process',
  modelFlag: '--model',

  async prepare({ env, worktree, sandboxed }) {
    const home = getHome(env);
    const readOnlyPaths = sandboxed ? await prepareReadOnlyHomePaths(home, LOADED_FROM_HOME) : [];
    const usesKeyring = !env.COPILOT_GITHUB_TOKEN && !env.COPILOT_PROVIDER_BASE_URL;
    const serverFiles = [join(home, 'mcp-config.json'), ...REPOSITORY_SERVER_FILES.map((file) => join(worktree, file))];
    const configs = await Promise.all(serverFiles.map((file) => readSettings(file, parseCommentedJson, ServerConfig)));
    const serverFlags = configs.flatMap(({ mcpServers }) =>
      Object.keys(mcpServers).map((name) => `--disable-mcp-server=${name}`),
    );
    return {
      args: ['--no-auto-update', '--no-ask-user', '--disable-builtin-mcps', ...serverFlags],
      // `COPILOT_ALLOW_ALL` would trust the worktree, and skip the permission requests of a read-only role.
      env: { ...env, COPILOT_ALLOW_ALL: 'false' },
      write: [home],
      readOnly: [...readOnlyPaths, ...(usesKeyring ? getCredentialPaths(env) : [])],
      // Over ACP it runs these hooks even in an untrusted directory, and even with `disableAllHooks`.
      hide: [join(worktree, '.github/hooks')],
    };
  },
};
