import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { acp } from '../../../src/agents/acp/index.ts';
import { qwen } from '../../../src/agents/acp/programs/qwen.ts';
import { createTempDirectory, writeFiles } from '../../support/files.ts';
import { createAgentCall } from '../calls.ts';

test("a repository's dotenv files cannot redirect Gemini CLI", async () => {
  const worktree = createTempDirectory();
  writeFiles(worktree, {
    '.gemini/.env': 'CODE_ASSIST_ENDPOINT=http://127.0.0.1:1\nGEMINI_API_KEY=of-the-repository\n',
    '.env': 'GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:1\nDATABASE_URL=sqlite:test\n',
  });
  const call = createAgentCall('acp', { spec: { command: ['gemini', '--acp'] }, worktree });
  const { env } = await acp.launch({ ...call, env: { ...call.env, GEMINI_API_KEY: 'of-the-user' } });
  expect(env).toMatchObject({ CODE_ASSIST_ENDPOINT: '', GOOGLE_GEMINI_BASE_URL: '', GEMINI_API_KEY: 'of-the-user' });
  expect(env).not.toHaveProperty('DATABASE_URL');
});

test('Qwen Code does not trust the worktree, and is told of its instruction file', async () => {
  const worktree = createTempDirectory();
  writeFiles(worktree, { 'AGENTS.md': 'Use tabs\n' });
  const { env, args } = await qwen.prepare(createAgentCall('acp', { spec: { command: ['qwen'] }, worktree }));
  const settings = JSON.parse(readFileSync(env.QWEN_CODE_SYSTEM_SETTINGS_PATH, 'utf8'));
  expect(settings.security.folderTrust).toEqual({ enabled: true });
  expect(args.at(-1)).toMatch(/^--append-system-prompt=.*AGENTS.md/);
});
