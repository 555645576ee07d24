import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cleanEnvironment } from '../../agents/environment.ts';
import { ROLES } from '../../engine/roles.ts';
import { InputError } from '../../lib/errors.ts';
import { runGitScript } from '../../platform/git/git.ts';
import { printProgress } from '../view/wrap.ts';
import { runStartCommand, type StartOptions } from './start.ts';

// Relative to the bundle, in dist/.
const EXAMPLES_DIRECTORY = fileURLToPath(new URL('../examples', import.meta.url));

interface Demo {
  /** A subdirectory of `examples/`, with an `agent.mjs` and a `project/`. */
  example: string;
  settings?: object;
  /** `dir` is a temporary copy of the example, and `repo` is its `project/`. */
  getOptions(dir: string, repo: string): StartOptions;
}

/** Each demo is a real run with scripted agents. */
const DEMOS: Record<string, Demo> = {
  campaign: {
    example: 'demo',
    settings: { verify: ['node --test'] },
    getOptions: (dir, repo) => ({ kind: 'campaign', file: join(dir, 'goal.md'), title: 'Demo', repo: [repo] }),
  },
  loop: { example: 'loop', getOptions: (dir, repo) => ({ kind: 'loop', todosFile: join(dir, 'todos.json'), repo }) },
  batch: { example: 'batch', getOptions: (dir, repo) => ({ kind: 'batch', file: join(dir, 'batch.yaml'), repo }) },
  trials: { example: 'trials', getOptions: (dir) => ({ kind: 'trials', file: join(dir, 'trials.yaml'), local: true }) },
};

export async function runDemoCommand(kind = 'campaign', { json }: { json?: boolean }): Promise<void> {
  const demo = new Map(Object.entries(DEMOS)).get(kind);
  if (!demo) throw new InputError(`There is no demo of "${kind}". Choose from: ${Object.keys(DEMOS).join(', ')}.`);
  const dir = mkdtempSync(join(tmpdir(), 'codearmy-demo-'));
  const repo = join(dir, 'project');
  cpSync(join(EXAMPLES_DIRECTORY, demo.example), dir, { recursive: true });
  await runGitScript(repo, 'git init -q -b main; git add -A; git commit -qm "Start the project"', [], {
    env: cleanEnvironment(process.env),
  });
  printProgress(`The agents in this demo are scripted: no model is called and nothing is paid.
All else is real: Temporal, git worktrees, the checks and the merge queue.
The sample project is ${repo}\n`);
  await runStartCommand({ ...demo.getOptions(dir, repo), config: writeConfig(dir, demo.settings), json });
}

/** Returns the file's path. Every setting is explicit, so that the user's own cannot select a paid agent. */
function writeConfig(dir: string, settings: object | undefined): string {
  const agent = { agent: 'command', command: [process.execPath, join(dir, 'agent.mjs')], args: [], fallback: [] };
  const roles = Object.fromEntries(ROLES.map((role) => [role, agent]));
  const path = join(dir, 'demo.yaml');
  writeFileSync(path, JSON.stringify({ parallel: 4, sandbox: false, setup: [], copy: [], roles, ...settings }));
  return path;
}
