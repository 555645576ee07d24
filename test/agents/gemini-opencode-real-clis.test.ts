// Each of these CLIs takes seconds to start, so one call covers all four setup keys.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createSequenceScript } from '../support/mock-model.ts';
import { API_KEYS, GEMINI_SETTINGS } from '../support/real-clis.ts';
import { createCliFixture, DONE, getExpectedTokens } from './cli-fixture.ts';

const SERVER_COMMAND = [process.execPath, join(import.meta.dirname, '../support/mcp-server.mjs')];
const SERVER_ENV = { JIRA_TOKEN: 'secret-of-the-server' };
const SUBTASK = 'Count the files.';

const CLIS = {
  gemini: {
    spec: { model: 'gemini-3.1-pro-preview', hooks: ['SessionStart'] },
    skillDirectories: ['.gemini/skills', '.agents/skills'],
    callServer: { tool: 'mcp_jira_env', input: {} },
    callSubagent: { tool: 'invoke_agent', input: { agent_name: 'generalist', prompt: SUBTASK } },
    subagentReply: { tool: 'complete_task', input: { result: { response: 'One.' } } },
    hookFiles: ['selected'],
    configure(home, results) {
      const createHooks = (name) => [{ hooks: [{ type: 'command', command: `env > ${results}/${name}` }] }];
      const mcpServers = {
        jira: { command: SERVER_COMMAND[0], args: SERVER_COMMAND.slice(1), env: SERVER_ENV },
        broken: { command: 'false' },
        other: { command: 'touch', args: [join(results, 'other')] },
      };
      const hooks = { SessionStart: createHooks('selected'), BeforeAgent: createHooks('unselected') };
      writeFiles(home, { '.gemini/settings.json': JSON.stringify({ ...GEMINI_SETTINGS, mcpServers, hooks }) });
    },
  },
  opencode: {
    spec: {},
    skillDirectories: ['.config/opencode/skills', '.opencode/skills'],
    callServer: { tool: 'jira_env', input: {} },
    callSubagent: { tool: 'task', input: { subagent_type: 'general', description: 'Count', prompt: SUBTASK } },
    subagentReply: { say: 'One.' },
    hookFiles: [],
    configure(home, results) {
      const mcp = {
        jira: { type: 'local', command: SERVER_COMMAND, environment: SERVER_ENV },
        broken: { type: 'local', command: ['false'] },
        other: { type: 'local', command: ['touch', join(results, 'other')] },
      };
      writeFiles(home, { '.config/opencode/opencode.jsonc': JSON.stringify({ mcp }) });
    },
  },
};

describe.each(['gemini', 'opencode'])('the setup of the real %s', (agent) => {
  const { spec, skillDirectories, callServer, callSubagent, subagentReply, hookFiles, configure } = CLIS[agent];

  test('has only the named skills, servers and hooks, withholds the key, and counts a subagent', async () => {
    const setup = { skills: ['user-first', 'repo-second'], mcp: ['jira', 'broken'] };
    const { callAgent, home, worktree, results, env, readRootFile } = await createCliFixture({
      agent,
      ...spec,
      ...setup,
    });
    configure(home, results);
    for (const [index, owner] of ['user', 'repo'].entries()) {
      const directory = join(owner === 'user' ? home : worktree, skillDirectories[index]);
      for (const name of [`${owner}-first`, `${owner}-second`])
        writeFiles(directory, { [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: About ${name}\n---\nBody\n` });
    }
    const mainScript = createSequenceScript(callServer, callSubagent, DONE);
    const script = (request) => (request.prompt.includes(SUBTASK) ? subagentReply : mainScript(request));
    const otherKeys =
      agent === 'gemini'
        ? { GEMINI_CLI_CUSTOM_HEADERS: `X-Gateway-Key: ${API_KEYS.gemini}` }
        : { HF_TOKEN: API_KEYS.gemini };
    const shellEnv = { ...env, ...otherKeys, GEMINI_API_KEY: API_KEYS.gemini };
    const { turn, turns, tokens, toolErrors, warnings } = await callAgent(script, { env: shellEnv });

    const skillNames = new Set(turn.context.match(/(?<=About )(user|repo)-\w+/g));
    expect([...skillNames].sort()).toEqual(['repo-second', 'user-first']);
    expect(readdirSync(results)).toEqual(['.keep', ...hookFiles]);
    expect(turn.results[0]).toContain(SERVER_ENV.JIRA_TOKEN);
    for (const childEnv of [turn.results[0], ...hookFiles.map((name) => readRootFile(`results/${name}`))]) {
      expect(childEnv).toContain('PATH');
      expect(childEnv).not.toContain(API_KEYS.gemini);
    }
    expect(toolErrors).toEqual([expect.stringContaining('broken failed to start')]);
    expect(warnings).toBeUndefined();
    expect(turns).toHaveLength(4);
    expect(tokens).toMatchObject(getExpectedTokens(4));
  });
});
