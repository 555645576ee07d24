// Claude Code loads nested CLAUDE.md files only together with a project's settings, which could redirect the API, run
// hooks or widen permissions. `--project-config-root` makes it read that configuration from another directory. This
// module fills one with the repository's skills, commands and subagents, and nothing else.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import type { AgentSetup } from '../../engine/agent-setup.ts';
import { listDirectory } from '../../platform/fs/files.ts';
import type { AgentCall } from '../agent.ts';
import { readWorktreeFile } from '../call-files.ts';
import { isSelected, listSkills, SKILL_FILE } from '../setup.ts';

export const SKILLS_DIRECTORY = '.claude/skills';

/** Limits each search, since a worktree also has dependencies and build output. */
const MAX_SEARCH_DEPTH = 5;

/** Among the keys that are left out: `hooks`, `mcpServers`, `allowed-tools` and `permissionMode`. */
const ALLOWED_KEYS = new Set([
  'name',
  'description',
  'when_to_use',
  'argument-hint',
  'arguments',
  'disable-model-invocation',
  'user-invocable',
  'paths',
  'context',
  'agent',
  'model',
  'effort',
  'tools',
  'disallowedTools',
  'disallowed-tools',
  'skills',
  'maxTurns',
]);

export const getProjectRoot = ({ scratch }: AgentCall): string => join(scratch, 'project');

/** Claude Code would expand the variable to the project root, which has none of the repository's files. */
export const expandProjectDirectory = (text: string, worktree: string): string =>
  text.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => worktree);

/** Creates `root` from the definitions in `worktree` that `setup` selects. */
export async function createProjectRoot(root: string, worktree: string, setup: AgentSetup): Promise<void> {
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  const directories = [setup.subagents ? '.claude/agents' : [], setup.skills === true ? '.claude/commands' : []];
  for (const directory of directories.flat()) {
    for (const path of await listDefinitions(join(worktree, directory)))
      copyDefinition(worktree, join(worktree, directory, path), join(root, directory, path));
  }
  if (!setup.skills) return;
  const copiedNames = new Set<string>();
  for (const scope of ['.', ...(setup.skills === true ? await listNestedScopes(worktree) : [])]) {
    const directory = join(worktree, scope, SKILLS_DIRECTORY);
    for (const name of listSkills(directory)) {
      if (copiedNames.has(name) || !isSelected(setup.skills, name)) continue;
      copiedNames.add(name);
      copySkill(worktree, join(directory, name), join(root, SKILLS_DIRECTORY, name), scope);
    }
  }
}

/** The relative paths of the commands or subagents in `directory`. */
export async function listDefinitions(directory: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  return (await glob('**/*.md', { cwd: directory, deep: MAX_SEARCH_DEPTH })).sort();
}

/**
 * Returns the Markdown `text` with only the `ALLOWED_KEYS` in its front matter. It filters lines, because Claude Code
 * accepts front matter that is not valid YAML. `paths` is the default for that key.
 */
export function sanitizeDefinition(text: string, paths?: string): string {
  const content = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const [frontMatter = '', yaml = ''] = /^---[ \t]*\n(.*?)^---[ \t]*$\n?/msy.exec(content) ?? [];
  // An entry is a line with a key, and the indented lines and list items after it.
  const entries = yaml
    .split(/^(?=[^\s#-]|-\S)/m)
    .filter((entry) => ALLOWED_KEYS.has(/^([\w-]+):/.exec(entry)?.[1] ?? ''));
  if (paths && !entries.some((entry) => entry.startsWith('paths:')))
    entries.push(`paths: ${JSON.stringify([paths])}\n`);
  return `---\n${entries.join('') || '\n'}---\n${content.slice(frontMatter.length)}`;
}

/** The subdirectories of `worktree` that have skills of their own. */
async function listNestedScopes(worktree: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const directories = await glob('**/.claude', {
    cwd: worktree,
    deep: MAX_SEARCH_DEPTH,
    ignore: ['**/node_modules/**', '.*/**'],
    onlyDirectories: true,
    followSymbolicLinks: false,
    expandDirectories: false,
  });
  return directories
    .map((directory) => posix.dirname(directory))
    .filter((scope) => scope !== '.')
    .sort();
}

/** A skill of the subdirectory `scope` is offered once the agent has opened a file there. */
function copySkill(worktree: string, source: string, target: string, scope: string): void {
  const paths = scope === '.' ? undefined : `${scope}/**`;
  if (!copyDefinition(worktree, join(source, SKILL_FILE), join(target, SKILL_FILE), paths)) return;
  for (const name of listDirectory(source)) {
    // With a manifest, the directory would be loaded as a plugin, with hooks and MCP servers.
    if (!/^(skill\.md|\.claude-plugin)$/i.test(name)) symlinkSync(join(source, name), join(target, name));
  }
}

/** Returns false if `source` is not a file of `worktree`. */
function copyDefinition(worktree: string, source: string, target: string, paths?: string): boolean {
  const text = readWorktreeFile(worktree, source);
  if (text === undefined) return false;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, expandProjectDirectory(sanitizeDefinition(text, paths), worktree));
  return true;
}
