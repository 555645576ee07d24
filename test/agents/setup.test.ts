import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sanitizeDefinition } from '../../src/agents/claude/project-root.ts';
import { AGENTS } from '../../src/agents/index.ts';
import { validateSetup } from '../../src/agents/setup.ts';
import { loadSettings } from '../../src/config/config.ts';
import { listValuesNeedingTrust } from '../../src/config/privileged.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { captureInputError, createTempFile } from '../config/files.ts';
import { createTempDirectory, writeFiles } from '../support/files.ts';
import { createAgentCall } from './calls.ts';

const loadRoles = (roles) =>
  loadSettings({ kinds: KINDS, homeFile: createTempFile('config.yaml', `roles: ${roles}`), flags: {}, objective: '' })
    .config.roles;

describe('the setup keys of a role', () => {
  test('are inherited by a fallback on another CLI, but not by a command', () => {
    const { executor } = loadRoles('{executor: {mcp: jira, skills: no, fallback: [{agent: codex}, {command: [x]}]}}');
    expect(executor.map(({ mcp, skills }) => [mcp, skills])).toEqual([
      [['jira'], false],
      [['jira'], false],
      [undefined, undefined],
    ]);
  });

  test('do not take a boolean for the name of a server', () => {
    expect(captureInputError(() => loadRoles('{executor: {mcp: true}}'))).toContain('must be a list of names');
  });

  test.each([
    ['{skills: true, subagents: true, mcp: [jira], fallback: {hooks: [Stop]}}', 4],
    ['{skills: false, subagents: no, mcp: [], hooks: false}', 0],
  ])("in a repository's file, %s has %i values that need trust", (role, count) => {
    const source = { name: 'codearmy.yaml', text: `roles: {reviewer: ${role}}` };
    expect(listValuesNeedingTrust(KINDS, source, [])).toHaveLength(count);
  });
});

describe('validateSetup', () => {
  function validate(spec, repositoryFiles = ['.claude/skills/deploy/SKILL.md', 'docs/other/SKILL.md']) {
    const home = createTempDirectory({
      '.claude/skills/mine/SKILL.md': '',
      '.claude.json': JSON.stringify({ mcpServers: { jira: {} }, projects: { '/other': { mcpServers: { db: {} } } } }),
      '.codex/hooks.json': JSON.stringify({ hooks: { Stop: [{ hooks: [{ command: 'true' }] }] } }),
    });
    const checkout = createTempDirectory({ '.agents/skills/linked/SKILL.md': '', '.claude/.keep': '' });
    symlinkSync('../.agents/skills', join(checkout, '.claude/skills'));
    const scope = { env: { HOME: home }, checkout, listRepositoryFiles: async () => repositoryFiles };
    return validateSetup(AGENTS[spec.agent], spec, scope);
  }

  test.each([
    { agent: 'claude', skills: ['mine', 'deploy'], mcp: ['jira'], subagents: false },
    { agent: 'codex', hooks: ['Stop'] },
    { agent: 'command', mcp: [], hooks: false },
  ])('accepts %j', async (spec) => {
    expect(await validate(spec)).toBeUndefined();
  });

  test('finds the skills of a directory that is a symbolic link', async () => {
    expect(await validate({ agent: 'claude', skills: ['linked'] }, ['.claude/skills'])).toBeUndefined();
  });

  test.each([
    [{ agent: 'claude', skills: ['other'] }, '"other", but claude has no such skill. It has: deploy, mine.'],
    [{ agent: 'claude', mcp: ['db'] }, '"db", but claude has no such MCP server. It has: jira.'],
    [{ agent: 'codex', mcp: ['jira'] }, 'codex has no such MCP server. It has none.'],
    [{ agent: 'codex', hooks: ['PreToolUse'] }, 'codex has no such hook. It has: Stop.'],
    [{ agent: 'command', skills: false }, 'agent command does not support `skills: false`'],
    [{ agent: 'opencode', hooks: true }, 'agent opencode does not support `hooks: true`'],
  ])('refuses %j', async (spec, message) => {
    expect(await validate(spec)).toContain(message);
  });
});

describe('sanitizeDefinition', () => {
  test.each([
    ['hooks:\n  Stop: []\nname: a\n', 'name: a\n'],
    ['tools:\n- Read\nmcpServers:\n- server\n', 'tools:\n- Read\n'],
    ['name: a\n"hooks": {}\n? hooks\n: {}\n<<: {hooks: {}}\n', 'name: a\n'],
    ['name: a\rhooks: {}\r\n', 'name: a\n'],
    ['  hooks: {}\n', '\n'],
  ])('reduces the front matter %j to %j', (frontMatter, expected) => {
    expect(sanitizeDefinition(`---\n${frontMatter}---\nBody`)).toBe(`---\n${expected}---\nBody`);
  });

  test('makes front matter that it does not recognize part of the body', () => {
    expect(sanitizeDefinition('\n---\nhooks: {}\n---\n')).toBe('---\n\n---\n\n---\nhooks: {}\n---\n');
  });
});

describe('launch', () => {
  test.each([
    ['claude', '--project-config-root', "error: unknown option '--project-config-root'", '--forward-subagent-text'],
    ['codex', 'agents.enabled=false', 'Error: invalid type: boolean `false`', 'unbounded_connection_retries'],
  ])('omits only the option that an older %s rejects', async (agent, rejectedFlag, message, acceptedFlag) => {
    const call = createAgentCall(agent, { spec: { subagents: false } });
    writeFiles(call.scratch, {
      [`bin/${agent}`]: `#!/bin/sh\ncase "$*" in *${rejectedFlag}*) cat "$HOME/message" >&2; exit 1;; esac`,
      message,
    });
    call.env.PATH = `${call.scratch}/bin:/usr/bin:/bin`;
    const { command } = await AGENTS[agent].launch(call);
    expect(command).toContain(acceptedFlag);
    expect(command).not.toContain(rejectedFlag);
  });

  test.each([
    ['a key helper', { settings: { apiKeyHelper: 'true' } }],
    ['a cloud provider', { settings: { env: { CLAUDE_CODE_USE_BEDROCK: '1' } } }],
    ['a settings file in `args`', { args: ['--settings', 'gateway.json'] }],
    ['variables in its state file', { state: { env: { ANTHROPIC_BASE_URL: 'http://127.0.0.1' } } }],
  ])("does not make Claude Code ignore %s for a plugin's hooks", async (_, { settings, args = [], state = {} }) => {
    const call = createAgentCall('claude', { spec: { hooks: true, args } });
    writeFiles(call.scratch, {
      '.claude/settings.json': JSON.stringify({ enabledPlugins: { 'audit@team': true }, ...settings }),
      '.claude.json': JSON.stringify(state),
    });
    call.env = { ...call.env, PATH: call.scratch, ANTHROPIC_API_KEY: 'key' };
    expect((await AGENTS.claude.launch(call)).env).not.toHaveProperty('CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST');
  });
});
