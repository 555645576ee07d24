// What adapters share to honour a role's `skills`, `subagents`, `mcp` and `hooks`.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { type AgentSetup, SETUP_KEYS, type Selection, type SetupKey } from '../engine/agent-setup.ts';
import type { AgentSpec, RepoSpec } from '../engine/spec.ts';
import { listDirectory } from '../platform/fs/files.ts';
import type { Agent, AgentCall, SetupScope } from './agent.ts';

export const SKILL_FILE = 'SKILL.md';

const NOUNS: Record<SetupKey, string> = { skills: 'skill', subagents: 'subagent', mcp: 'MCP server', hooks: 'hook' };

/** The setup of `call`, with defaults for the keys that its role omits. An empty list of names becomes `false`. */
export const resolveSetup = ({ spec, readOnly }: Pick<AgentCall, 'spec' | 'readOnly'>): AgentSetup => ({
  skills: normalizeSelection(spec.skills ?? !readOnly),
  subagents: spec.subagents ?? !readOnly,
  mcp: spec.mcp ?? [],
  hooks: normalizeSelection(spec.hooks ?? false),
});

/** Without codearmy's sandbox, only the CLI's own rules keep a read-only role from writing. */
export const isRestricted = ({ readOnly, sandboxed }: AgentCall): boolean => readOnly && !sandboxed;

/** The `checkout` of every call in a run on `repos`. */
export const findCheckout = ([repo]: Pick<RepoSpec, 'source' | 'isUrl'>[]): string | undefined =>
  repo?.isUrl ? undefined : repo?.source;

export const isSelected = (selection: Selection, name: string): boolean =>
  Array.isArray(selection) ? selection.includes(name) : selection;

/** Describes the first explicit setup value of `spec` that `adapter` cannot honour, or that has an unknown name. */
export async function validateSetup(adapter: Agent, spec: AgentSpec, scope: SetupScope): Promise<string | undefined> {
  for (const key of SETUP_KEYS) {
    const explicitValue = spec[key];
    if (explicitValue === undefined) continue;
    const value = normalizeSelection(explicitValue);
    // These two are opt-in for every agent, so `false` requests nothing.
    if (value === false && (key === 'mcp' || key === 'hooks')) continue;
    const { toggles = [], listNames } = adapter.setupSupport?.[key] ?? {};
    if (typeof value === 'boolean' && toggles.includes(value)) continue;
    if (typeof value === 'boolean' || !listNames) {
      const setting = `${key}: ${typeof value === 'boolean' ? value : `[${value.join(', ')}]`}`;
      return `agent ${spec.agent} does not support \`${setting}\`. Remove that key, or choose another agent.`;
    }
    const knownNames = [...new Set(await listNames(scope))].sort();
    const unknownName = value.find((name) => !knownNames.includes(name));
    if (unknownName === undefined) continue;
    const alternatives = knownNames.length > 0 ? `It has: ${knownNames.join(', ')}.` : 'It has none.';
    return `\`${key}\` names "${unknownName}", but ${spec.agent} has no such ${NOUNS[key]}. ${alternatives}`;
  }
  return undefined;
}

/** The names of the skills in `directory`: its subdirectories that have a `SKILL_FILE`. */
export const listSkills = (directory: string): string[] =>
  listDirectory(`${directory}/`)
    .filter((name) => existsSync(join(directory, name, SKILL_FILE)))
    .sort();

/** The names of the committed skills in `directories`, which are relative to the repository's root. */
export async function listRepositorySkills(scope: SetupScope, directories: string[]): Promise<string[]> {
  return (await scope.listRepositoryFiles()).flatMap((path) => {
    // git lists a symbolic link as a file, whether it points to a directory of skills or to one skill.
    const isLinkedDirectory = directories.some((directory) => `${directory}/`.startsWith(`${path}/`));
    if (isLinkedDirectory && scope.checkout) return listLinkedSkills(scope.checkout, directories);
    const skillPath = posix.basename(path) === SKILL_FILE ? posix.dirname(path) : path;
    return directories.includes(posix.dirname(skillPath)) ? posix.basename(skillPath) : [];
  });
}

const listLinkedSkills = (checkout: string, directories: string[]): string[] =>
  directories.flatMap((directory) => listSkills(join(checkout, directory)));

/** A command prefix that removes `variables` from the environment of a server or a hook. */
export const buildUnsetPrefix = (variables: string[]): string[] => [
  '/usr/bin/env',
  ...variables.flatMap((name) => ['-u', name]),
];

/** For `AgentResult.toolErrors` and for transcripts. */
export const formatDeniedTool = (tool: string, detail?: string): string =>
  `Tool ${tool} was denied${detail ? `: ${detail}` : ''}`;

/** For `AgentResult.toolErrors` and for transcripts. */
export const formatFailedServer = (server: string, detail?: string): string =>
  `MCP server ${server} failed to start${detail ? `: ${detail}` : ''}`;

const normalizeSelection = (selection: Selection): Selection =>
  Array.isArray(selection) && selection.length === 0 ? false : selection;
