import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createTestEnvironment } from './support/environment.ts';
import { findProcesses } from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

function createProject(config, files = {}) {
  const { path } = environment.createRepo({ 'README.md': '', ...files });
  writeFiles(path, { 'codearmy.yaml': JSON.stringify({ sandbox: HAS_SANDBOX && {}, ...config }) });
  return path;
}

const assignAllRoles = (agent) => ({ planner: agent, plan_reviewer: agent, executor: agent, reviewer: agent });

describe.runIf(HAS_SANDBOX)('doctor', () => {
  test('reports a CLI that starts only outside the sandbox, and --live does not call it', async () => {
    writeFiles(environment.dir, { 'tools/claude': '#!/bin/sh\ncat "$HOME/.ssh/launcher"', 'user/.ssh/launcher': '' });
    const cwd = createProject({ roles: assignAllRoles({ agent: 'claude' }) });
    const env = { PATH: `${environment.dir}/tools:${environment.env.PATH}`, ANTHROPIC_API_KEY: 'dummy' };
    const { exitCode, stdout } = await environment.runCli(['doctor', '--live'], { cwd, env });
    expect(stdout).toMatch(/^FAIL +executor +`claude --version` exited with code 1 in the sandbox .*launcher/m);
    expect(stdout).not.toMatch(/^\w+ +live/m);
    expect(exitCode).toBe(1);
  });
});

describe('doctor --live', () => {
  test("calls a command agent with the repository's files, and does not modify the checkout", async () => {
    const script = `touch written; echo '{"ok": true, "cost_usd": 0.25}' > "$CODEARMY_REPLY"`;
    const cwd = createProject({ roles: assignAllRoles({ command: ['sh', 'agent.sh'] }) }, { 'agent.sh': script });
    const { exitCode, stdout } = await environment.runCli(['doctor', '--live'], { cwd });
    expect(stdout.match(/^\w+ +live.*/gm)).toEqual([expect.stringMatching(/^ok .*answered in .*s; cost: \$0\.25/)]);
    expect([exitCode, existsSync(join(cwd, 'written'))]).toEqual([0, false]);
  });

  test('kills an agent that hangs, and masks the secrets in the output of one that fails', async () => {
    const secret = 'Secret-0123456789';
    const roles = {
      ...assignAllRoles({ command: ['sleep', '600.4242'] }),
      reviewer: { command: ['sh', '-c', 'echo "rejected $API_TOKEN"; exit 3'], env: { API_TOKEN: secret } },
    };
    const cwd = createProject({ roles, limits: { step: '3s' } });
    const { exitCode, stdout } = await environment.runCli(['doctor', '--live', '--json'], { cwd });
    expect(JSON.parse(stdout).checks.filter(({ name }) => name === 'live')).toMatchObject([
      { ok: false, failure: 'timeout' },
      { ok: false, failure: 'failed', roles: ['reviewer'], detail: expect.stringContaining('rejected ********') },
    ]);
    expect([exitCode, findProcesses('600.4242')]).toEqual([1, []]);
  });
});
