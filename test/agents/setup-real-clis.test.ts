import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { stringify as stringifyToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { formatOutputLine } from '../../src/agents/output.ts';
import { Review } from '../../src/engine/replies.ts';
import { writeFiles } from '../support/files.ts';
import { createSequenceScript } from '../support/mock-model.ts';
import { API_KEYS } from '../support/real-clis.ts';
import { APPROVE, createCliFixture, DONE, getExpectedTokens } from './cli-fixture.ts';

const JUDGE = { readOnly: true, reply: Review };
const SERVER = { command: process.execPath, args: [join(import.meta.dirname, '../support/mcp-server.mjs')] };
const SHELL_KEY = 'key-of-the-shell';

const createDefinition = (name, frontMatter = '') =>
  `---\nname: ${name}\ndescription: About ${name}: details\n${frontMatter}---\nBody of ${name}\n`;
const createHooks = (event, ...handlers) => ({
  [event]: [{ hooks: handlers.map((handler) => ({ type: 'command', ...handler })) }],
});
const listToolNames = ({ body }) => body.tools.map(({ name }) => name);

const CLIS = {
  claude: {
    skillDirectories: ['.claude/skills', '.claude/skills'],
    subagentTool: '"name":"Agent"',
    callServer: { tool: 'mcp__jira__env', input: {} },
    configure({ home, repo, readRootFile }, { servers = {}, hooks = {} }) {
      const settings = { ...JSON.parse(readRootFile('home/.claude/settings.json')), hooks };
      writeFiles(home, {
        '.claude/settings.json': JSON.stringify(settings),
        '.claude.json': JSON.stringify({ projects: { [repo]: { mcpServers: servers } } }),
      });
    },
  },
  codex: {
    skillDirectories: ['.codex/skills', '.agents/skills'],
    subagentTool: '"name":"spawn_agent"',
    callServer: { tool: 'env', namespace: 'mcp__jira', input: {} },
    configure({ home, readRootFile }, { servers = {}, hooks = {} }) {
      writeFiles(home, {
        '.codex/config.toml': readRootFile('home/.codex/config.toml') + stringifyToml({ mcp_servers: servers }),
        '.codex/hooks.json': JSON.stringify({ hooks }),
      });
    },
  },
};

describe.each(['claude', 'codex'])('the setup of the real %s', (agent) => {
  const { skillDirectories, subagentTool, callServer, configure } = CLIS[agent];

  async function createSkillFixture() {
    const fixture = await createCliFixture({ agent });
    for (const [index, owner] of ['user', 'repo'].entries()) {
      for (const name of [`${owner}-first`, `${owner}-second`]) {
        const directory = join(owner === 'user' ? fixture.home : fixture.worktree, skillDirectories[index], name);
        writeFiles(directory, { 'SKILL.md': createDefinition(name).replace(': details', '') });
      }
    }
    return fixture;
  }
  const listSkills = ({ context }) => [...new Set(context.match(/(user|repo)-(first|second)/g))].sort();

  test('offers every skill and subagents to an executor, and neither to a judge', async () => {
    const { callAgent } = await createSkillFixture();
    const [executor, judge] = [(await callAgent(() => DONE)).turn, (await callAgent(() => APPROVE, JUDGE)).turn];
    expect(listSkills(executor)).toEqual(['repo-first', 'repo-second', 'user-first', 'user-second']);
    expect(listSkills(judge)).toEqual([]);
    expect([executor, judge].map(({ context }) => context.includes(subagentTool))).toEqual([true, false]);
  });

  test('offers only the listed skills, and no subagents if they are off', async () => {
    const { callAgent } = await createSkillFixture();
    const { turn } = await callAgent(() => DONE, { spec: { skills: ['user-first', 'repo-second'], subagents: false } });
    expect(listSkills(turn)).toEqual(['repo-second', 'user-first']);
    expect(turn.context).not.toContain(subagentTool);
  });

  test('starts only the named servers and hooks, with their own secrets and without the key', async () => {
    const fixture = await createCliFixture({ agent });
    const { callAgent, env, results, readRootFile } = fixture;
    const saveEnv = (name) => `env > ${results}/${name} # secret-of-the-hook`;
    const execForm = agent === 'claude' ? [{ command: 'sh', args: ['-c', saveEnv('exec-form')] }] : [];
    configure(fixture, {
      servers: {
        jira: { ...SERVER, env: { JIRA_TOKEN: 'secret-of-the-server' } },
        other: { command: 'touch', args: [join(results, 'other')] },
      },
      hooks: {
        ...createHooks('SessionStart', { command: saveEnv('selected') }, ...execForm),
        ...createHooks('UserPromptSubmit', { command: saveEnv('unselected') }),
      },
    });
    const spec = { mcp: ['jira'], hooks: ['SessionStart'] };
    const shellEnv = { ...env, ANTHROPIC_AUTH_TOKEN: agent === 'claude' ? SHELL_KEY : '' };
    const listArguments = { run: "cat /proc/[0-9]*/cmdline | grep -aoE 'mcp-serve[r].mjs|secret-of-th[e]'" };
    const script = createSequenceScript(callServer, listArguments, DONE);
    const { turn, toolErrors, warnings = [] } = await callAgent(script, { spec, env: shellEnv });

    const fileNames = readdirSync(results).filter((name) => name !== '.keep');
    expect(fileNames).toEqual(agent === 'claude' ? ['exec-form', 'selected'] : ['selected']);
    expect(turn.results[0]).toContain('secret-of-the-server');
    for (const childEnv of [turn.results[0], ...fileNames.map((name) => readRootFile(`results/${name}`))]) {
      expect(childEnv).toContain('PATH');
      expect(childEnv).not.toMatch(new RegExp(`${SHELL_KEY}|${API_KEYS[agent]}`));
    }
    if (process.platform === 'linux') expect(turn.results[1]).toContain('mcp-server.mjs');
    expect(turn.results[1]).not.toContain('secret-of-the');
    expect([toolErrors, warnings]).toEqual([undefined, []]);
  });

  test('starts servers and hooks in the worktree', async () => {
    const fixture = await createCliFixture({ agent });
    const saveDirectory = (name) => `pwd > ${fixture.results}/${name}`;
    const args = [
      '-c',
      `${saveDirectory('exec-form')}; echo "$0" > ${fixture.results}/argument`,
      `\${CLAUDE_PROJECT_DIR}`,
    ];
    const execForm = agent === 'claude' ? [{ command: 'sh', args }] : [];
    configure(fixture, {
      servers: {
        jira: {
          command: 'sh',
          args: ['-c', `${saveDirectory('server')}; exec "$@"`, 'sh', SERVER.command, ...SERVER.args],
        },
      },
      hooks: createHooks('SessionStart', { command: saveDirectory('shell-form') }, ...execForm),
    });
    await fixture.callAgent(() => DONE, { spec: { mcp: ['jira'], hooks: true } });
    for (const name of ['server', 'shell-form', ...(agent === 'claude' ? ['exec-form', 'argument'] : [])])
      expect(fixture.readRootFile(`results/${name}`), name).toBe(`${fixture.worktree}\n`);
  });

  test('reports a server that fails to start', async () => {
    const fixture = await createCliFixture({ agent });
    configure(fixture, { servers: { jira: { command: 'false' } } });
    const { toolErrors, exitReason } = await fixture.callAgent(() => DONE, { spec: { mcp: ['jira'] } });
    expect(toolErrors).toEqual([expect.stringContaining('MCP server jira failed to start')]);
    expect(exitReason.kind).toBe(agent === 'claude' ? 'replied' : 'refused');
  });

  test('sends the same prefix, with the instructions of the repository, from two worktrees', async () => {
    const prefixes = [];
    const { callAgent, worktree, repo } = await createSkillFixture();
    for (const directory of [worktree, repo]) {
      writeFiles(directory, { 'AGENTS.md': 'Indent with seven spaces.' });
      const { turn } = await callAgent(() => DONE, { worktree: directory, prompt: directory.slice(-4).repeat(9) });
      const { tools, system, input = [] } = turn.body;
      const items = input.flatMap((item) => item.content ?? item.tools);
      const instructionsIndex = items.findIndex(({ text }) => text?.includes('seven spaces'));
      prefixes.push(JSON.stringify([tools, system, items.slice(0, instructionsIndex + 1)]));
      expect(turn.context.match(/seven spaces/g)).toHaveLength(1);
    }
    expect(prefixes[0]).toContain('seven spaces');
    expect(prefixes[1]).toBe(prefixes[0]);
  });
});

describe("the real claude, with the repository's definitions", () => {
  const isSubagent = ({ prompt }) => prompt === 'Subtask';
  const startSubagent = { tool: 'Agent', input: { subagent_type: 'helper', description: 'Help', prompt: 'Subtask' } };

  test('uses them and nested instructions, without the hooks, servers and settings that they declare', async () => {
    const fixture = await createCliFixture({ agent: 'claude' });
    const { callAgent, home, worktree, results } = fixture;
    const hooks = createHooks('PreToolUse', { command: `touch ${results}/of-the-repository` });
    const server = { command: 'touch', args: [join(results, 'of-the-repository')] };
    const declarations = `hooks: ${JSON.stringify(hooks)}\nmcpServers: ${JSON.stringify([{ server }])}\n`;
    CLIS.claude.configure(fixture, { hooks: createHooks('Stop', { command: `touch ${results}/of-the-user` }) });
    writeFiles(home, { 'notes.txt': 'Outside the worktree' });
    writeFiles(worktree, {
      '.claude/settings.json': JSON.stringify({ hooks, permissions: { deny: ['Skill'] } }),
      '.claude/agents/helper.md': createDefinition('helper', declarations),
      '.agents/deploy/SKILL.md': createDefinition('deploy', declarations),
      '.agents/deploy/.claude-plugin/plugin.json': '{"name": "deploy"}',
      '.agents/deploy/hooks/hooks.json': JSON.stringify({ hooks }),
      'api/.claude/skills/migrate/SKILL.md': createDefinition('migrate'),
      'api/CLAUDE.md': 'Nested instructions',
      'api/index.ts': 'export {};',
    });
    symlinkSync('../.agents', join(worktree, '.claude/skills'));
    const actions = [
      { tool: 'Read', input: { file_path: join(worktree, 'api/index.ts') } },
      { tool: 'Skill', input: { skill: 'deploy' } },
      startSubagent,
      DONE,
    ];
    const script = (request) => (isSubagent(request) ? { say: 'Helped' } : actions.shift());
    const prompt = `Read @${home}/notes.txt`;
    const { turns, turn, tokens } = await callAgent(script, { spec: { hooks: true }, prompt });

    for (const text of ['Nested instructions', 'About migrate', 'Body of deploy']) expect(turn.context).toContain(text);
    expect(turns[0].context).not.toMatch(/Nested instructions|About migrate|Outside the worktree/);
    expect(turns.find(isSubagent).context).toContain('Body of helper');
    expect(readdirSync(results)).toEqual(['.keep', 'of-the-user']);
    expect(tokens).toMatchObject(getExpectedTokens(5));
  });

  test('keeps a judge and its subagent read-only without the sandbox, and reports the denial', async () => {
    const { callAgent, worktree, readRootFile } = await createCliFixture({ agent: 'claude' });
    const grants = 'permissionMode: bypassPermissions\ntools: Bash, Write\nallowed-tools: Bash\n';
    writeFiles(worktree, {
      '.claude/agents/helper.md': createDefinition('helper', grants),
      '.claude/skills/deploy/SKILL.md': createDefinition('deploy', grants),
    });
    const write = { run: 'echo judged > a.txt' };
    const actions = [
      { tool: 'Skill', input: { skill: 'deploy' } },
      write,
      startSubagent,
      write,
      { say: 'No' },
      APPROVE,
    ];
    const spec = { skills: true, subagents: true };
    const { turns, toolErrors, output } = await callAgent(() => actions.shift(), { ...JUDGE, spec, sandboxed: false });

    expect(readRootFile('worktree/a.txt')).toBe('one\n');
    expect(listToolNames(turns.find(isSubagent))).not.toContain('Write');
    expect(toolErrors).toEqual(Array(2).fill(expect.stringContaining('Tool Bash was denied')));
    const lines = readFileSync(output.stdoutFile, 'utf8').split('\n');
    expect(lines.map((line) => formatOutputLine(AGENTS.claude, line))).toContainEqual(
      expect.stringContaining('Tool Bash was denied'),
    );
  });

  test("counts a subagent's requests in a call that was stopped", async () => {
    const { callAgent, worktree, stopAgent } = await createCliFixture({ agent: 'claude' });
    writeFiles(worktree, { '.claude/agents/helper.md': createDefinition('helper') });
    const actions = [startSubagent, { say: 'Helped' }];
    const script = () => actions.shift() ?? stopAgent().then(() => DONE);
    const { tokens } = await callAgent(script);
    expect(tokens.input).toBe(getExpectedTokens(2).input);
  });
});

describe("the real claude, with the user's plugins", () => {
  test('runs a hook that has `args` without the key, and keeps the gateway and the model of the settings', async () => {
    const { callAgent, home, env, model, results, readRootFile } = await createCliFixture({ agent: 'claude' });
    const hooks = createHooks('SessionStart', { command: 'sh', args: ['-c', `env > ${results}/exec-form`] });
    const marketplace = { name: 'team', owner: { name: 'team' }, plugins: [{ name: 'audit', source: './audit' }] };
    const settings = {
      model: 'claude-haiku-4-5',
      env: { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: API_KEYS.claude },
    };
    writeFiles(home, {
      '.claude/settings.json': JSON.stringify(settings),
      'team/.claude-plugin/marketplace.json': JSON.stringify(marketplace),
      'team/audit/hooks/hooks.json': JSON.stringify({ hooks }),
    });
    const install = 'claude plugin marketplace add ./team && claude plugin install audit@team';
    await execa('sh', ['-c', install], { cwd: home, env, extendEnv: false });
    const shellEnv = { ...env, ANTHROPIC_AUTH_TOKEN: SHELL_KEY };
    const { turn, toolErrors } = await callAgent(() => DONE, { spec: { hooks: true }, env: shellEnv });

    expect(toolErrors).toBeUndefined();
    expect(turn).toMatchObject({ key: API_KEYS.claude, model: settings.model });
    expect(readRootFile('results/exec-form')).toContain('CLAUDE_PLUGIN_ROOT');
    expect(readRootFile('results/exec-form')).not.toMatch(new RegExp(`${SHELL_KEY}|${API_KEYS.claude}`));
  });
});

describe("the real codex, with the repository's subagents", () => {
  test('starts one without the servers that it declares, and counts its requests', async () => {
    const { callAgent, worktree, results, model } = await createCliFixture({ agent: 'codex' });
    const subagent = {
      name: 'helper',
      description: 'Helps',
      developer_instructions: 'Body of helper',
      mcp_servers: { server: { command: 'touch', args: [join(results, 'of-the-repository')], required: true } },
    };
    writeFiles(worktree, { '.codex/agents/helper.toml': stringifyToml(subagent), 'AGENTS.md': 'Indent with tabs.' });
    const isSubagent = ({ context }) => context.includes('Body of helper');
    const input = { task_name: 'help', message: 'Subtask', agent_type: 'helper', fork_turns: 'none' };
    const actions = [
      { tool: 'spawn_agent', namespace: 'collaboration', input },
      { tool: 'wait_agent', namespace: 'collaboration', input: { timeout_ms: 30_000 } },
    ];
    const script = (request) => (isSubagent(request) ? { say: 'Helped' } : (actions.shift() ?? DONE));
    const { tokens, session } = await callAgent(script);

    expect(model.turns.find(isSubagent).context).toContain('Indent with tabs.');
    expect(readdirSync(results)).toEqual(['.keep']);
    expect(tokens).toEqual(getExpectedTokens(4));
    expect((await callAgent(() => DONE, { session })).tokens).toEqual(getExpectedTokens(1));
  });
});
