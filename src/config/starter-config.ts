import { stringify } from 'yaml';
import type { Commands } from './detect/detector.ts';

/** The codearmy.yaml that `init` writes. What was not detected stays unset, so that a later run detects it. */
export function renderStarterConfig({ setup, verify, optional = [] }: Commands & { optional?: string[] }): string {
  return `# Settings for codearmy. Every key is optional.

# Shell commands that ready a fresh worktree.
${formatCommandList('setup', setup, optional, 'make deps')}
# Shell commands that must all exit 0 before a change lands. With none, the result is labelled unverified.
${formatCommandList('verify', verify, optional, 'make test')}
# parallel: 4                  # tasks at once
# parallel_checks: 1           # when tests share a port or a database
# stack: true                  # start a task before its dependencies are reviewed
# copy: [.env]                 # ignored files that a worktree needs; never committed
# protected: [migrations/**]   # globs that no task may change
# budget: { usd: 20 }          # reaching it pauses the run
# roles:
#   executor: { agent: claude, model: sonnet }
#   reviewer: { agent: codex, instructions: Insist on tests. }
`;
}

function formatCommandList(key: string, commands: string[], optional: string[], example: string): string {
  if (commands.length === 0) return `# ${key}: [${example}]\n`;
  const list = stringify({ [key]: commands }, { lineWidth: 0 });
  if (!commands.some((command) => optional.includes(command))) return list;
  const comment =
    'Each run detects these, and skips an extra one that fails on its base. Uncomment to require them all.';
  return `${comment}\n${list}`.replace(/^(?=.)/gm, '# ');
}
