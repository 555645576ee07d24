import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export type HomePaths = ReturnType<typeof getHomePaths>;
export type RunPaths = ReturnType<typeof getRunPaths>;

export function getHomePaths(dir = process.env.CODEARMY_HOME || join(homedir(), '.alice', 'codearmy')) {
  // Process tags are derived from `root`, so it must be canonical.
  const root = existsSync(dir) ? realpathSync(dir) : resolve(dir);
  const runtime = join(root, '.runtime');
  return {
    root,
    runtime,
    config: join(root, 'config.yaml'),
    runtimes: join(runtime, 'runs'),
    /** The forge sync state of each run. */
    forge: join(runtime, 'forge'),
    /** `secrets`, `service` and `inbox` are hidden from agents and checks. */
    secrets: join(runtime, 'secrets'),
    service: join(runtime, 'service'),
    inbox: join(runtime, 'inbox'),
    /** The notification delivery cursors of each run. */
    outbox: join(runtime, 'service', 'outbox'),
  };
}

export function getRunPaths(home: HomePaths, id: string) {
  const record = join(home.root, id);
  const runtime = join(home.runtimes, id);
  return {
    id,
    home,
    /** The directory of the run record. */
    record,
    spec: join(record, 'run.json'),
    events: join(record, 'events.jsonl'),
    controlFile: join(record, 'control.md'),
    rejectedControlFile: () => join(record, `control.rejected-${Date.now()}.md`),
    plan: (key: string) => join(record, 'plans', `${key}.json`),
    report: (key: string) => join(record, 'steps', `${key}.json`),
    task: (task: { id: string; phase: string; directoryPhase?: string }) =>
      join(record, 'phases', task.directoryPhase ?? task.phase, 'tasks', task.id),
    /** A person's edits are outside `runtime`, which `clean` removes and whose processes an abort kills. */
    takeover: (taskId: string) => join(home.root, '.edits', id, taskId),
    planDraft: join(home.root, '.edits', `${id}.plan.yaml`),
    runtime,
    clone: (repo: string) => join(runtime, 'clones', `${repo}.git`),
    worktrees: join(runtime, 'worktrees'),
    worktree: (slot: number, repo: string) => join(runtime, 'worktrees', String(slot), repo),
    /** The input, output and exit status of a step's processes. */
    step: (key: string) => join(runtime, 'steps', key),
    shellEnv: join(home.secrets, `${id}.shell.json`),
    /** `shellEnv`, while the `ended` event is being written. */
    retiredShellEnv: join(home.secrets, `${id}.shell.retired`),
    forgeToken: join(home.secrets, `${id}.forge.json`),
    chatSecrets: join(home.secrets, `${id}.chat.json`),
    roleEnv: join(home.secrets, `${id}.roles.json`),
    /** The definitions of MCP servers and hooks that running calls use. */
    callSecrets: join(home.secrets, `${id}.calls`),
    /** The sessions that an agent's adapter stores, with copies of the user's settings. */
    sessions: join(home.secrets, `${id}.sessions`),
  };
}
