import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { startFakeGitlab } from '../support/gitlab/index.ts';
import { createTestEnvironment } from './support/environment.ts';
import { expectExit } from './support/faults.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const TTY_NODE_OPTIONS = '--import=data:text/javascript,process.stdin.isTTY=process.stderr.isTTY=true';

/** Clones a repository with this `codearmy.yaml`. Returns the clone's path, and the CLI as run there. */
function cloneProject(config) {
  const upstream = environment.createRepo({ 'codearmy.yaml': JSON.stringify(config) });
  const path = `${upstream.path}-clone`;
  upstream.runGit('clone', '-q', '.', path);
  return { path, runCli: (args, options) => environment.runCli(args, { cwd: path, ...options }) };
}

const agent = { command: ['true'] };
const roles = { planner: agent, plan_reviewer: agent, executor: agent, reviewer: agent };
const DRY_RUN = ['run', 'Goal', '--dry-run'];

describe("a cloned repository's privileged values", () => {
  test('start no program and get no token in any command, until they are trusted', async () => {
    const gitlab = await startFakeGitlab();
    const marker = join(environment.dir, 'started');
    const bin = join(environment.dir, 'their-bin');
    const { path, runCli } = cloneProject({
      sandbox: false,
      gitlab: gitlab.config,
      roles: { ...roles, planner: { agent: 'claude', env: { PATH: bin } } },
    });
    environment.createRepo().runGit('-C', path, 'remote', 'add', 'forge', `${gitlab.url}/${gitlab.config.project}.git`);
    mkdirSync(bin);
    writeFileSync(join(bin, 'claude'), `#!/bin/sh\n: > ${marker}`, { mode: 0o755 });
    writeFiles(path, {
      'trials.yaml': '{objective: Goal, measure: "sh x", primary_metric: {name: size, direction: lower}}',
    });

    const options = { env: gitlab.env };
    for (const [exitCode, args] of [
      [1, ['doctor']],
      [2, DRY_RUN],
      [2, ['loop', '--name', 'one', '--requirement', 'Goal']],
      [2, ['trials', 'trials.yaml']],
    ])
      expect(await expectExit(runCli(args, options), exitCode)).toMatch(/sandbox, gitlab\.url.*\n.*codearmy trust$/m);
    expect([existsSync(marker), gitlab.requests]).toEqual([false, []]);

    const { trusted } = JSON.parse((await runCli(['trust', '--json'])).stdout);
    expect(trusted).toContainEqual({ key: 'gitlab.url', value: gitlab.url });
    expect((await runCli(['doctor'], options)).stdout).toMatch(/^ok +gitlab/m);
    expect(existsSync(marker)).toBe(true);
  });

  test('are shown on a terminal, which asks until the answer is yes', async () => {
    const { runCli } = cloneProject({ sandbox: false, roles, notify: 'send\x1b[2K\nnews' });
    const answerPrompt = (input) => runCli(DRY_RUN, { stdin: 'pipe', input, env: { NODE_OPTIONS: TTY_NODE_OPTIONS } });
    expect(await expectExit(answerPrompt('\n'), 2)).toContain(String.raw`notify: "send\u001b[2K\nnews"`);
    expect(await expectExit(answerPrompt('y\n'))).toContain('Trust them?');
    expect(await expectExit(answerPrompt(''))).not.toContain('Trust them?');
  });
});
