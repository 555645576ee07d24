// What Codex gets from the repository: its instructions and subagents, but not its settings.
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import * as z from 'zod';
import { isMap } from '../../lib/schema-fields.ts';
import { listDirectory } from '../../platform/fs/files.ts';
import type { AgentCall } from '../agent.ts';
import { readWorktreeFile, writePrivateFile } from '../call-files.ts';
import { resolveSetup } from '../setup.ts';
import { buildConfigFlag, type Config, getCodexHome } from './config.ts';

/** Codex's own limit for `AGENTS.md`. */
const MAX_INSTRUCTION_BYTES = 32 * 1024;

/** A subagent's file may set any key of `config.toml`, including servers and hooks. Only these are kept. */
const Subagent = z.object({
  name: z.string(),
  description: z.string(),
  developer_instructions: z.string(),
  model: z.string().optional(),
  model_reasoning_effort: z.string().optional(),
});

/**
 * Marks the worktree as untrusted, so that Codex ignores its `.codex/`. That also disables `AGENTS.md`, which is then
 * passed as `developer_instructions`. There it precedes the first mention of the worktree's path, and so belongs to the
 * prefix that all worktrees share.
 */
export function buildRepositoryFlags(call: AgentCall, config: Config): string[] {
  const { worktree } = call;
  const fallbacks = [...config.project_doc_fallback_filenames, 'CLAUDE.md'];
  const mayLoadSettings = config.projects !== undefined && existsSync(join(worktree, '.codex'));
  if (!mayLoadSettings && needsNativeInstructions(call, config))
    return [...buildConfigFlag('project_doc_fallback_filenames', fallbacks), ...buildSubagentFlags(call, '')];

  const file = ['AGENTS.override.md', 'AGENTS.md', ...fallbacks].map((name) => join(worktree, name)).find(existsSync);
  const text = (file && readWorktreeFile(worktree, file)) ?? '';
  // A process argument cannot contain NUL.
  const instructions = Buffer.from(text.replaceAll('\0', '')).toString('utf8', 0, MAX_INSTRUCTION_BYTES);
  const projects = [worktree, realpathSync(worktree)].map((path) => [path, { trust_level: 'untrusted' }]);
  return [
    ...buildConfigFlag('projects', Object.fromEntries(projects)),
    ...(instructions
      ? buildConfigFlag('developer_instructions', joinTexts(config.developer_instructions, instructions))
      : []),
    ...buildSubagentFlags(call, instructions),
  ];
}

/** Whether the user's settings limit `AGENTS.md`, or may replace `developer_instructions`, as a subagent's file does. */
function needsNativeInstructions(call: AgentCall, config: Config): boolean {
  if (config.profile || config.project_doc_max_bytes !== undefined) return true;
  if (call.spec.args.some((arg) => /^(-p|--profile)|developer_instructions|project_doc/.test(arg))) return true;
  if (!resolveSetup(call).subagents) return false;
  return Object.values(config.agents).some(isMap) || listDirectory(join(getCodexHome(call.env), 'agents')).length > 0;
}

/** Declares the subagents in the repository's `.codex/agents/`, with `instructions` before their own. */
function buildSubagentFlags(call: AgentCall, instructions: string): string[] {
  const directory = join(call.worktree, '.codex/agents/');
  const fileNames = resolveSetup(call).subagents ? listDirectory(directory) : [];
  const entries = fileNames.flatMap((fileName) => {
    const subagent = fileName.endsWith('.toml') && readSubagent(call.worktree, join(directory, fileName));
    if (!subagent) return [];
    const { name, description, ...settings } = subagent;
    settings.developer_instructions = joinTexts(instructions, settings.developer_instructions);
    return [
      [name, { description, config_file: writePrivateFile(call, `agents/${fileName}`, stringifyToml(settings)) }],
    ];
  });
  return entries.length > 0 ? buildConfigFlag('agents', Object.fromEntries(entries)) : [];
}

/** Undefined for an invalid file, which Codex skips too. */
function readSubagent(worktree: string, file: string): z.infer<typeof Subagent> | undefined {
  try {
    return Subagent.parse(parseToml(readWorktreeFile(worktree, file) ?? ''));
  } catch {
    return undefined;
  }
}

const joinTexts = (first: string, second: string) => `${first}\n\n${second}`.trim();
