import { join } from 'node:path';
import { LOGIN_HINT } from '../../gemini/events.ts';
import { addUserVariables, buildBlankVariables, getGeminiHome } from '../../gemini/settings.ts';
import { prepareReadOnlyHomePaths } from '../../installation.ts';
import type { KnownProgram } from './program.ts';

const LOADED_FROM_HOME = {
  'settings.json': '{}\n',
  'trustedFolders.json': '{}\n',
  'GEMINI.md': '',
  '.env': '',
  extensions: null,
  policies: null,
  skills: null,
};

/** These could redirect the API. The other variables of a `.env` are for the repository's own commands. */
const PROVIDER_VARIABLE = /^(GEMINI|GOOGLE|CODE_ASSIST)_|_PROXY$/i;

export const gemini: KnownProgram = {
  loginHint: LOGIN_HINT,
  tokenScope: 'turn',
  modelFlag: '--model',

  prepare: async ({ env, worktree, sandboxed }) => ({
    args: ['--skip-trust', '--approval-mode=default', '--allowed-mcp-server-names=none'],
    env: {
      ...buildBlankVariables(join(worktree, '.gemini', '.env')),
      ...buildBlankVariables(join(worktree, '.env'), PROVIDER_VARIABLE),
      ...addUserVariables(env),
      // Settings load before `--skip-trust` takes effect, so this keeps out the repository's.
      GEMINI_CLI_TRUST_WORKSPACE: 'false',
      GEMINI_CLI_NO_RELAUNCH: 'true',
    },
    write: [getGeminiHome(env)],
    readOnly: sandboxed ? await prepareReadOnlyHomePaths(getGeminiHome(env), LOADED_FROM_HOME) : [],
    hide: [],
  }),
};
