import { execa } from 'execa';
import { expect, test } from 'vitest';
import { cleanEnvironment, filterEnvironment, listHiddenLoginFiles } from '../../src/agents/environment.ts';
import { createTempDirectory } from '../support/files.ts';

const createEnv = (names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, 'x']));

test("a parent session's and a git hook's variables and codearmy's tokens are removed, and the user's are kept", () => {
  const userVariables =
    createEnv(`HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_OAUTH_TOKEN CODEX_HOME CODEX_API_KEY
    CODEARMY_HOME GIT_SSH_COMMAND GIT_CONFIG_GLOBAL npm_config_prefix`);
  const inherited = createEnv(`CLAUDECODE CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CODEX_THREAD_ID CODEX_SANDBOX
    GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE GIT_AUTHOR_DATE TEMPORAL_API_KEY CODEARMY_REPLY GITLAB_TOKEN FEISHU_APP_SECRET
    LARK_WEBHOOK`);
  expect(cleanEnvironment({ ...userVariables, ...inherited, UNSET: undefined })).toStrictEqual(userVariables);
});

test('the variables that `npm run` adds are removed', async () => {
  const cwd = createTempDirectory({
    'package.json': '{"scripts":{"show":"node -p \\"JSON.stringify(process.env)\\""}}',
  });
  const PATH = `/mine/node_modules/.bin:${cleanEnvironment(process.env).PATH}`;
  const env = { HOME: cwd, PATH, npm_config_offline: 'true', npm_config_update_notifier: 'false' };
  const { stdout } = await execa('npm', ['run', '--silent', 'show'], { cwd, env, extendEnv: false });
  const clean = cleanEnvironment(JSON.parse(stdout));
  expect(clean).toMatchObject(env);
  expect(Object.keys(clean).join(' ')).not.toMatch(/npm_package|npm_lifecycle|prefix|loglevel|INIT_CWD/);
});

test.each([
  ['claude', 'PATH ANTHROPIC_API_KEY', [false, true]],
  ['codex', 'PATH CODEX_API_KEY', [true, false]],
  ['gemini', 'PATH', [true, true]],
  ['opencode', 'PATH ANTHROPIC_API_KEY', [true, true]],
  ['check', 'PATH', [true, true]],
  ['command', 'PATH ANTHROPIC_API_KEY CODEX_API_KEY', [false, false]],
])('%s gets only the credentials that it may need', (recipient, expectedNames, expectedHidden) => {
  expect(filterEnvironment(recipient, createEnv('PATH ANTHROPIC_API_KEY CODEX_API_KEY'))).toEqual(
    createEnv(expectedNames),
  );
  const logins = listHiddenLoginFiles(recipient, { HOME: '/h', CODEX_HOME: '/c' });
  expect(['/h/.claude/.credentials.json', '/c/auth.json'].map((file) => logins.includes(file))).toEqual(expectedHidden);
});
