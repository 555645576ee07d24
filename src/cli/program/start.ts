import type { Command } from 'commander';
import {
  addStartOptions,
  collectValues,
  createCommandFactory,
  loadAndRunStartCommand,
  parseNumberOption,
} from './options.ts';
import { addTrialsCommands } from './trials.ts';

export function addStartCommands(program: Command): void {
  const addCommand = createCommandFactory(program);
  program.commandsGroup('Start:');
  addStartOptions(addCommand('run [objective]', 'start a campaign and follow it'))
    .option('--file <path>', 'read the objective from a file')
    .option('--repo <path|url>', 'a repository to work on; repeatable (default: .)', collectValues)
    .option('--title <text>', 'a title for reports')
    .option('--constraint <text...>', 'a rule that every agent must follow; repeatable')
    .option('--plan <file>', 'use this plan, checklist, task list or campaign directory, and skip the planner')
    .option('--approve-plan', 'wait for `approve` before the plan is executed')
    .option('--verify <command...>', 'a check that must exit 0; repeatable')
    .option('--parallel <n>', 'how many tasks run at once', parseNumberOption)
    .option('--stack', "start a task on its dependencies' checked work, while they are reviewed")
    .option('--no-sandbox', 'run agents and checks without the sandbox')
    .option('--allow-red-base', 'continue even if the baseline checks fail')
    .option('--dry-run', 'show what would be done, and start nothing')
    .action((objective, options) => loadAndRunStartCommand({ ...options, kind: 'campaign', objective }));
  addStartOptions(addCommand('loop', 'implement and check one task, or a list of them, until it passes'))
    .option('--name <name>', 'names the task and its branch, codex/<name>')
    .option('--type <type>', 'backend (default), frontend, fullstack, test or docs; selects the prompts')
    .option('--requirement <text>', 'what to implement')
    .option('--rounds <n>', 'the maximum number of rounds (default: 3)', parseNumberOption)
    .option('--verify <command...>', 'a check that must exit 0; repeatable')
    .option('--agent <cli>', 'codex (default), claude, gemini or opencode, to implement and check')
    .option('--model <model>', "the agent's model")
    .option('--sandbox <mode>', 'read-only, workspace-write (default) or danger-full-access')
    .option('--approval <policy>', 'only never, since agents run unattended')
    .option('--search', 'let Codex search the live web')
    .option('--task-dir <path>', 'the task directory; reusing it continues a failed or stalled loop')
    .option('--todos-file <file>', 'run the tasks of this file in order')
    .option('--continue-on-failure', 'continue with the next task after one has failed')
    .option('--repo <path|url>', 'the repository to work on (default: .)')
    .option('--dry-run', 'show the task directory, branch, worktree and checks, and start nothing')
    .action((options) => loadAndRunStartCommand({ ...options, kind: 'loop' }));
  addStartOptions(
    addCommand('batch <file>', 'work through long queues of items in rounds, each item gated and reviewed by a panel'),
  )
    .option('--resume', "continue this file's batch, or the batch of this id, reading the file again")
    .option('--size <n>', 'how many items a round has (default: 20)', parseNumberOption)
    .option('--parallel <n>', 'how many items run at once', parseNumberOption)
    .option('--repo <path|url>', 'the repository to work on (default: .)')
    .option('--no-sandbox', 'run agents and commands without the sandbox')
    .option('--allow-red-base', 'continue even if the baseline checks fail')
    .option('--dry-run', "check the queues, show the next round's items, and start nothing")
    .action((file, options) => loadAndRunStartCommand({ ...options, kind: 'batch', file }));
  addTrialsCommands(program);
  addCommand('demo [kind]', 'run a small campaign, loop, batch or trials with scripted agents').action(
    async (kind, options) => (await import('../commands/demo.ts')).runDemoCommand(kind, options),
  );
}
