import { lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { registerMcp } from '../../src/app/commands/register-mcp.ts';
import { createTempDirectory, writeFiles } from '../support/files.ts';

const [CLAUDE_FILE, CODEX_FILE] = ['.claude.json', '.codex/config.toml'];
const LAUNCH = { command: process.execPath, args: [expect.stringMatching(/cli\.js$/), 'mcp'] };

function createUserHome(files = {}) {
  const directory = createTempDirectory();
  writeFiles(directory, files);
  return {
    directory,
    register: (env = {}) => registerMcp({ env: { HOME: directory, ...env } }),
    readText: (file) => readFileSync(join(directory, file), 'utf8'),
  };
}

describe('registerMcp', () => {
  test('creates private files, which a repeat does not change', () => {
    const { register, readText } = createUserHome();
    expect(register().files.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
    const texts = [CLAUDE_FILE, CODEX_FILE].map(readText);
    expect(register().kept).toEqual([]);
    expect([CLAUDE_FILE, CODEX_FILE].map(readText)).toEqual(texts);
  });

  test('keeps other settings, servers, comments and symbolic links', () => {
    const state = { userID: 'u', mcpServers: { jira: { command: 'jira' } } };
    const config = '# Mine\nnote = """\n[mcp_servers.codearmy]\n"""\n[mcp_servers.jira]\ncommand = "jira" # Too';
    const { directory, register, readText } = createUserHome({ linked: JSON.stringify(state), [CODEX_FILE]: config });
    symlinkSync('linked', join(directory, CLAUDE_FILE));
    register();
    expect(lstatSync(join(directory, CLAUDE_FILE)).isSymbolicLink()).toBe(true);
    expect(JSON.parse(readText('linked'))).toMatchObject({ ...state, mcpServers: { jira: {}, codearmy: LAUNCH } });
    expect(readText(CODEX_FILE).slice(0, config.length)).toBe(config);
    expect(parse(readText(CODEX_FILE)).mcp_servers.codearmy).toMatchObject(LAUNCH);
  });

  test.each([
    ['a table', '[mcp_servers."codearmy"]\ncommand = "old"\nenv_vars = [\n"MINE",\n]\nenabled = false\n[a]\nb = 1'],
    ['an inline table', 'mcp_servers.codearmy = { command = "old", env_vars = ["MINE"], enabled = false }\na.b = 1'],
  ])('updates an entry in %s, and keeps the previous file', (_, config) => {
    const { register, readText } = createUserHome({ [CODEX_FILE]: config });
    expect(register().kept.map((file) => readFileSync(file, 'utf8'))).toEqual([config]);
    const codearmy = { ...LAUNCH, enabled: false, env_vars: expect.arrayContaining(['MINE']) };
    expect(parse(readText(CODEX_FILE))).toEqual({ mcp_servers: { codearmy }, a: { b: 1 } });
  });

  test("has Codex forward the shell's variables and its provider's key, and stores no value", () => {
    const { register, readText } = createUserHome({ [CODEX_FILE]: 'model_providers.own.env_key = "OWN_KEY"' });
    register({ NPM_TOKEN: 'dummy-token', CODEX_THREAD_ID: '1' });
    const names = parse(readText(CODEX_FILE)).mcp_servers.codearmy.env_vars;
    expect(names).toEqual(expect.arrayContaining(['NPM_TOKEN', 'OWN_KEY', 'ANTHROPIC_API_KEY', 'CODEARMY_HOME']));
    expect(names).not.toContain('CODEX_THREAD_ID');
    expect(readText(CODEX_FILE)).not.toContain('dummy-token');
  });

  test.each([
    [CLAUDE_FILE, '{"a": '],
    [CODEX_FILE, 'a = '],
    [CODEX_FILE, '[mcp_servers.codearmy]\nurl = "https://example.invalid"'],
  ])('changes no file if %s holds %j', (file, text) => {
    const files = { [CLAUDE_FILE]: '{}', [CODEX_FILE]: '', [file]: text };
    const { register, readText } = createUserHome(files);
    expect(() => register()).toThrow(file);
    expect(Object.keys(files).map(readText)).toEqual(Object.values(files));
  });
});
