import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, describe, expect, test } from 'vitest';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { REVIEW_ROLES_DISABLED } from './support/faults.ts';
import { runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

/** Reports its tokens, but writes no rollout file, which is where Codex names its model. */
const CODEX_WITHOUT_ROLLOUT = `#!/bin/sh
if [ "$1" = debug ]; then
  echo '{"models":[{"slug":"in-house","priority":0,"visibility":"list"}]}'
  exit
fi
cat >/dev/null
touch "$CODEARMY_TASK.txt"
echo '{"type":"turn.started"}'
echo '{"type":"turn.completed","usage":{"input_tokens":1000,"output_tokens":0}}'
`;

describe('a dollar budget', () => {
  test('stops after an ACP call without usage, and a token budget says that it does not count such calls', async () => {
    const program = fileURLToPath(new URL('../agents/acp/scripted-program.mjs', import.meta.url));
    const script = JSON.stringify({ turns: [{ updates: ['{"status":"done"}'] }] });
    const command = ['sh', '-c', 'touch "$CODEARMY_TASK.txt"; exec node "$0" "$1"', program, script];
    const roles = { ...REVIEW_ROLES_DISABLED, executor: { agent: 'acp', command, env: { REQUEST_LOG: '/dev/null' } } };
    const run = environment.createCampaign({
      tasks: [createTask('A'), createTask('B')],
      config: { parallel: 1, roles },
    });
    const status = await runAndExpectExit(3, run, ['--budget', '1']);
    expect(status.reason).toContain('executor (acp) reported neither a cost nor tokens');

    writeFileSync(run.configFile, JSON.stringify({ budget: { tokens: 1000 } }));
    const resumed = await sendControlAndExpectExit(0, run, 'resume', '--config', run.configFile);
    expect(resumed.unpriced_calls).toBe(2);
    expect(run.readRecordFile('events.jsonl')).toContain('`budget.tokens` does not limit its calls');
  });

  test('stops the run when a command agent that has reported a cost omits it', async () => {
    const run = environment.createCampaign({
      tasks: [createTask('A'), createTask('B'), createTask('C')],
      config: { parallel: 1 },
      agent({ role, task }) {
        if (role === 'executor' && task === 'A')
          return { sh: 'touch A.txt', reply: { status: 'done', cost_usd: 0.25 } };
      },
    });
    const status = await runAndExpectExit(3, run, ['--budget', '1']);
    expect(status.reason).toMatch(/executor \(command\) reported neither a cost nor tokens/);
    expect([run.getCalledRoles('B'), run.getCalledRoles('C')]).toEqual([['executor'], []]);
  });

  test("asks for a role's model if its agent reports tokens without one", async () => {
    const run = environment.createCampaign({
      tasks: [createTask('A'), createTask('B')],
      config: { parallel: 1, roles: REVIEW_ROLES_DISABLED },
      agent: ({ task }) => ({ sh: `touch ${task}`, reply: { status: 'done', tokens: { input: 1000, output: 0 } } }),
    });
    expect((await runAndExpectExit(3, run, ['--budget', '1'])).reason).toContain('roles.executor.model');

    const modelFile = join(environment.dir, 'model.yaml');
    writeFileSync(modelFile, 'roles: { executor: { model: claude-sonnet-4-6 } }');
    expect((await sendControlAndExpectExit(0, run, 'resume', '--config', modelFile)).cost_usd).toBeGreaterThan(0);
  });

  test("applies the price that it asked for to Codex's default model, even if no call names that model", async () => {
    writeFileSync(join(environment.dir, 'bin', 'codex'), CODEX_WITHOUT_ROLLOUT, { mode: 0o755 });
    const executor = { agent: 'codex', env: { CODEX_API_KEY: 'dummy' } };
    const run = environment.createCampaign({
      tasks: [createTask('A')],
      config: { roles: { ...REVIEW_ROLES_DISABLED, executor } },
    });
    const { reason } = await runAndExpectExit(3, run, ['--budget', '1']);

    const pricesFile = join(environment.dir, 'prices.yaml');
    writeFileSync(pricesFile, /`(prices: .*?)`/.exec(reason)[1].replaceAll('USD', '100'));
    expect(await sendControlAndExpectExit(0, run, 'resume', '--config', pricesFile)).toMatchObject({
      cost_usd: 0.1,
      unpriced_calls: 0,
    });
  });
});
