import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'smol-toml';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { getStateFile } from '../../agents/claude/settings.ts';
import { getCodexHome } from '../../agents/codex/config.ts';
import { cleanEnvironment, isSessionVariable } from '../../agents/environment.ts';
import { AGENTS } from '../../agents/index.ts';
import { FORGES } from '../../engine/forges.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { parseToml, setTableValues, tryParseToml } from '../../lib/toml-edit.ts';
import { readTextIfExists } from '../../platform/fs/files.ts';
import { type CallerContext, parseInput } from '../context.ts';

/** Forwarded by Codex even if they are unset during registration. */
const STANDARD_VARIABLES = [
  ...['CODEARMY_HOME', 'CODEX_HOME', 'CLAUDE_CONFIG_DIR', 'ANTHROPIC_BASE_URL', 'SSH_AUTH_SOCK', 'NODE_EXTRA_CA_CERTS'],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
  ...Object.values(AGENTS).flatMap(({ credentials }) => credentials),
  ...Object.values(FORGES).map(({ tokenVariable }) => tokenVariable),
];

const ServerEntry = z.looseObject({
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  env_vars: z.array(z.unknown()).optional(),
  url: z.undefined('belongs to another server named codearmy').optional(),
});
const Servers = z.looseObject({ codearmy: ServerEntry.optional() }).optional();
const ClaudeState = z.looseObject({ mcpServers: Servers });
const CodexConfig = z.looseObject({
  mcp_servers: Servers,
  model_providers: z.record(z.string(), z.looseObject({ env_key: z.string().optional() })).optional(),
});

type Launch = { command: string; args: string[] };

interface FileEdit {
  text: string;
  /** The edit drops something, so the previous file is kept. */
  isLossy: boolean;
}

/** Registers `codearmy mcp` in the user-level settings of Claude Code and Codex. If either is invalid, none changes. */
export function registerMcp({ env }: CallerContext) {
  const shellEnv = cleanEnvironment(env);
  const launch = { command: process.execPath, args: [fileURLToPath(new URL('cli.js', import.meta.url)), 'mcp'] };
  const edits = [
    prepareEdit(getStateFile(shellEnv), (text) => editClaudeState(text, launch)),
    prepareEdit(join(getCodexHome(shellEnv), 'config.toml'), (text) => editCodexConfig(text, launch, env)),
  ];
  const kept = edits.flatMap(({ file, previous, text, isLossy }) => {
    if (text === previous) return [];
    mkdirSync(dirname(file), { recursive: true });
    const backups = isLossy ? [`${file}.${Date.now()}.old`] : [];
    for (const backup of backups) writeFileSync(backup, previous ?? '', { mode: 0o600 });
    // An existing file keeps its mode, and a symbolic link its target.
    writeFileAtomic.sync(file, text, previous === undefined ? { mode: 0o600 } : {});
    return backups;
  });
  return { files: edits.map(({ file }) => file), kept };
}

function prepareEdit(file: string, editText: (text: string) => FileEdit) {
  try {
    const previous = readTextIfExists(file);
    return { file, previous, ...editText(previous ?? '') };
  } catch (error) {
    // A parser's message continues with an excerpt, which may hold a secret.
    const [reason] = getErrorMessage(error).split(/\n|, (?:\.\.\.)?"/);
    throw new InputError(`Cannot add the MCP server to ${file} (${reason}). No file was changed.`);
  }
}

const replacesLaunch = (entry: z.infer<typeof ServerEntry> | undefined, { command, args }: Launch): boolean =>
  entry !== undefined && JSON.stringify([entry.command, entry.args]) !== JSON.stringify([command, args]);

function editClaudeState(text: string, launch: Launch): FileEdit {
  const state = JSON.parse(text.trim() || '{}');
  const entry = parseInput(ClaudeState, state).mcpServers?.codearmy;
  const isLossy = replacesLaunch(entry, launch);
  if (entry && !isLossy) return { text, isLossy };
  const mcpServers = { ...state.mcpServers, codearmy: { type: 'stdio', ...entry, ...launch } };
  return { text: `${JSON.stringify({ ...state, mcpServers }, null, 2)}\n`, isLossy };
}

/** Codex gives a server only the variables that `env_vars` names, and a run needs the shell's. No value is stored. */
function editCodexConfig(text: string, launch: Launch, env: NodeJS.ProcessEnv): FileEdit {
  const document = parseToml(text);
  const { mcp_servers: servers, model_providers: providers = {} } = parseInput(CodexConfig, document);
  const entry = servers?.codearmy;
  const names = [
    ...STANDARD_VARIABLES,
    ...Object.values(providers).flatMap(({ env_key }) => env_key ?? []),
    ...Object.keys(env).filter((name) => /^[A-Za-z]\w*$/.test(name) && !isSessionVariable(name)),
  ];
  const values = { ...launch, env_vars: [...new Set([...(entry?.env_vars ?? []), ...names.sort()])] };
  const edited = setTableValues(text, '[mcp_servers.codearmy]', values);
  if (tryParseToml(edited)) return { text: edited, isLossy: replacesLaunch(entry, launch) };
  // An inline table cannot be extended, so the document is serialized again, without its comments.
  const rewritten = { ...document, mcp_servers: { ...servers, codearmy: { ...entry, ...values } } };
  return { text: stringify(rewritten), isLossy: true };
}
