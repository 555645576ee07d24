import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { createSequenceScript } from '../support/mock-model.ts';
import { IS_MACOS } from '../support/sandbox.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { createRealCliCampaign } from './support/real-agents.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const CLIENT_PROMPT = 'Use codearmy to add a cache';
const CLIENT_ARGS = {
  claude: ['-p', CLIENT_PROMPT, '--allowedTools', 'mcp__codearmy'],
  codex: ['exec', '-c', 'mcp_servers.codearmy={required=true,default_tools_approval_mode="approve"}', CLIENT_PROMPT],
};

// On macOS the CLIs would use the machine's keychain.
test.skipIf(IS_MACOS).each(['claude', 'codex'])('the real %s starts a run and answers its question', async (cli) => {
  const callTool = (name: string, input: object) =>
    cli === 'claude' ? { tool: `mcp__codearmy__${name}`, input } : { tool: name, input, namespace: 'mcp__codearmy' };
  const id = `from-${cli}`;
  const clientScript = createSequenceScript(
    callTool('start_run', { id, objective: 'Add a cache', verify: ['test "$PROJECT_SETTING" = from-the-shell'] }),
    callTool('wait_for_run', { id }),
    callTool('send_control', { id, command: 'answer', message: 'Use Redis' }),
    callTool('wait_for_run', { id }),
    { say: 'Finished' },
  );
  // The run's own agents are the same CLI, so they need its credentials from the server's environment.
  const roles = { planner: { agent: cli }, executor: { agent: cli }, plan_reviewer: false, reviewer: false };
  const campaign = await createRealCliCampaign(environment, {
    files: { 'codearmy.yaml': JSON.stringify({ sandbox: false, roles }) },
    installed: [cli],
    model(turn) {
      if (turn.prompt.includes(CLIENT_PROMPT)) return clientScript(turn);
      if (turn.role === 'planner' && !turn.context.includes('Use Redis'))
        return { reply: { questions: ['Which store?'], phases: [] } };
    },
  });
  const env = { ...environment.env, ...campaign.env, PROJECT_SETTING: 'from-the-shell' };
  expect((await environment.runCli(['init', '--mcp'], { env })).exitCode).toBe(0);

  await execa(cli, CLIENT_ARGS[cli], { cwd: campaign.project.path, env, extendEnv: false, stdin: 'ignore' });

  const { results } = campaign.turns.findLast(({ prompt }) => prompt.includes(CLIENT_PROMPT));
  expect(results.map((text) => JSON.parse(/{.*}/.exec(text)?.[0] ?? JSON.stringify(text)))).toMatchObject([
    { id, state: 'planning' },
    { result: 'question', questions: ['Which store?'] },
    { command: 'answer' },
    { result: 'ended', state: 'completed', verified: true },
  ]);
  expect(campaign.project.runGit('show', `codearmy/${id}:T001.txt`)).toBe('T001');
  expect(readFileSync(join(environment.home.root, id, 'events.jsonl'), 'utf8')).toContain('"via":"mcp"');
  // The run's agents must not be able to start or control runs.
  expect(campaign.turns.filter(({ role, context }) => role && context.includes('mcp__codearmy'))).toEqual([]);
});
