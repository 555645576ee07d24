import { existsSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { startRun } from '../../src/app/commands/start-run.ts';
import { MASK } from '../../src/store/secrets.ts';
import { createTestEnvironment } from '../e2e/support/environment.ts';

const testEnvironment = await createTestEnvironment();
afterAll(testEnvironment.close);

const createContext = (cwd, env = {}) => ({
  home: testEnvironment.home,
  env: { ...testEnvironment.env, ...env },
  cwd,
  user: 'tester',
  via: 'cli',
});

describe('a dry run', () => {
  test("resolves the repository and relative paths against the caller's directory", async () => {
    const { id, project, paths } = testEnvironment.createCampaign({ files: { 'goal.md': 'Add a cache\n' } });
    const input = { kind: 'campaign', id, file: 'goal.md', config: `../${id}.yaml`, dryRun: true };
    const { run } = await startRun(createContext(project.path), input);
    expect(run.spec).toMatchObject({ id, objective: 'Add a cache', repos: [{ source: project.path }] });
    expect(existsSync(paths.record)).toBe(false);
  });

  test("masks a secret of the caller's environment in the title", async () => {
    const { project, configFile } = testEnvironment.createCampaign({});
    const secret = 'sk-caller-0123456789';
    const input = { kind: 'campaign', objective: `Rotate ${secret}`, config: configFile, dryRun: true };
    const { run } = await startRun(createContext(project.path, { CODEARMY_GITHUB_TOKEN: secret }), input);
    expect(run.spec.title).toBe(`Rotate ${MASK}`);
  });

  test("takes a chat's secret from the caller's environment", async () => {
    const { project, configFile } = testEnvironment.createCampaign({ config: { feishu: true } });
    const input = { kind: 'campaign', objective: 'Add a cache', config: configFile, dryRun: true };
    await expect(startRun(createContext(project.path), input)).rejects.toThrow('FEISHU_WEBHOOK_URL is not set');
    const context = createContext(project.path, { FEISHU_WEBHOOK_URL: 'https://chat.example/hook' });
    expect((await startRun(context, input)).run.spec.config.feishu).toBeDefined();
  });
});

describe('input', () => {
  test.each([
    [{ kind: 'other' }, 'kind'],
    [{ kind: 'batch' }, 'file'],
    [{ kind: 'loop', rounds: '3' }, 'rounds'],
  ])('%j is refused, naming %s', async (input, key) => {
    await expect(startRun(createContext(testEnvironment.dir), input)).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(`^${key}: `),
    });
  });
});
