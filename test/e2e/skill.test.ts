import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { readText, writeFiles } from '../support/files.ts';
import { startMockModel } from '../support/mock-model.ts';
import { setUpRealClis } from '../support/real-clis.ts';
import { IS_MACOS } from '../support/sandbox.ts';
import { createTestEnvironment } from './support/environment.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);
const installSkill = async () => JSON.parse((await environment.runCli(['init', '--skill', '--json'])).stdout);

test("installing again keeps a person's edits, and their other codearmy skill", async () => {
  writeFiles(environment.env.HOME, { '.agents/skills/codearmy/SKILL.md': 'Theirs' });
  const { files } = await installSkill();
  expect((await installSkill()).kept).toEqual([]);
  writeFileSync(files[0], 'Edited');
  expect((await installSkill()).kept.map((file) => readText(file))).toEqual(['Edited']);
  expect(readText(files[0])).toBe(readText(files[1]));
  expect(readText(join(environment.env.HOME, '.agents/skills/codearmy/SKILL.md'))).toBe('Theirs');
});

// On macOS the CLIs would use the machine's keychain.
test.skipIf(IS_MACOS).each([
  ['claude', '-p'],
  ['codex', 'exec'],
])('the real %s offers the skill to its model', async (cli, mode) => {
  await installSkill();
  const model = await startMockModel();
  onTestFinished(model.close);
  const env = await setUpRealClis(environment.env.HOME, model.url);
  await execa(cli, [mode, 'Hello'], { cwd: environment.createRepo().path, env, extendEnv: false, stdin: 'ignore' });
  expect(model.turns.map(({ context }) => context).join()).toContain('- codearmy-cli: ');
});
