import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../../platform/process/spawn.ts';
import { getUserHome } from '../../../platform/sandbox/paths.ts';
import { parseCommentedJson, prepareReadOnlyHomePaths, readSettings } from '../../installation.ts';
import type { KnownProgram } from './program.ts';

const LOADED_FROM_HOME = {
  'settings.json': '{}\n',
  'QWEN.md': '',
  '.env': '',
  agents: null,
  commands: null,
  skills: null,
};

const SYSTEM_SETTINGS_FILE =
  process.platform === 'darwin'
    ? '/Library/Application Support/QwenCode/settings.json'
    : '/etc/qwen-code/settings.json';
const SETTINGS_OVERRIDES = {
  disableAllHooks: true,
  // Automatic memory makes model requests of its own, and would show an executor's notes to its reviewer.
  memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
  // A suggestion costs one more request after each turn.
  ui: { enableFollowupSuggestions: false },
};

const INSTRUCTION_FILES = ['QWEN.md', 'AGENTS.md'];

const Settings = z.looseObject({ security: z.looseObject({}).optional() });

const getHome = (env: Env) => env.QWEN_HOME || join(getUserHome(env), '.qwen');

export const qwen: KnownProgram = {
  listLoginFiles: (env) => ['oauth_creds.json', 'settings.json', '.env'].map((name) => join(getHome(env), name)),
  loginHint: 'Run `qwen` and enter /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL.',
  tokenScope: 'request',
  modelFlag: '--model',

  async prepare({ env, scratch, sandboxed, worktree }) {
    // System settings take precedence over those of the user and the repository.
    const settingsFile = join(scratch, 'qwen-settings.json');
    const settings = await readSettings(
      env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS_FILE,
      parseCommentedJson,
      Settings,
    );
    // It otherwise trusts every directory, and a repository's `.env` could send the key to another host.
    const security = { ...settings.security, folderTrust: { enabled: true } };
    await writeFile(settingsFile, JSON.stringify({ ...settings, ...SETTINGS_OVERRIDES, security }));
    // It loads no instruction file in an untrusted directory.
    const fileNames = INSTRUCTION_FILES.filter((name) => existsSync(join(worktree, name))).join(' and ');
    const promptFlags = fileNames ? [`--append-system-prompt=First read the repository's ${fileNames}.`] : [];
    return {
      // The default approval mode has a model classify each command.
      args: [
        '--approval-mode=default',
        '--allowed-mcp-server-names=none',
        '--exclude-tools=ask_user_question',
        ...promptFlags,
      ],
      env: { ...env, QWEN_CODE_SYSTEM_SETTINGS_PATH: settingsFile },
      write: [getHome(env)],
      readOnly: sandboxed ? await prepareReadOnlyHomePaths(getHome(env), LOADED_FROM_HOME) : [],
      hide: [],
    };
  },
};
