import { type Command, Option } from 'commander';
import { createCommandFactory, parseNumberOption } from './options.ts';

export function addFollowCommands(program: Command): void {
  const addCommand = createCommandFactory(program);
  program.commandsGroup('Follow:');
  addCommand('list', 'list all runs').action(async (options) =>
    (await import('../commands/list.ts')).runListCommand(options),
  );
  addCommand('status [id]', 'show a run and its tasks').action(async (id, options) =>
    (await import('../commands/status.ts')).runStatusCommand(id, options),
  );
  addCommand('show <id> <task>', "show a task's goal, attempts, checks, reviews and cost").action(
    async (id, task, options) => (await import('../commands/show.ts')).runShowCommand(id, task, options),
  );
  addCommand('watch [id]', 'follow a run until it ends or needs you')
    .addOption(
      new Option('--until <event>', 'with question, return as soon as one task needs you').choices([
        'stop',
        'question',
      ]),
    )
    .action(async (id, options) => (await import('../follow.ts')).runWatchCommand(id, options));
  addCommand('logs <id> [task]', "show a run's timeline, or what one task's agents and checks printed")
    .option('-f, --follow', 'keep printing new output')
    .option('--prompts', "include each agent's prompt")
    .option('--tool-results', "include the output of the agents' tools")
    .action(async (id, task, options) => (await import('../commands/logs.ts')).runLogsCommand(id, task, options));
  addCommand('diff <id> [task] [paths...]', "show the run's result, or one task's work")
    .usage('[options] <id> [task] [-- paths...]')
    .option('--stat', 'count the changed lines of each file')
    .option('--attempt <n>', "the task's change as this attempt left it", parseNumberOption)
    .option('--no-pager', "do not use git's pager")
    .action(async (_id, _task, _paths, options, command) =>
      (await import('../commands/diff.ts')).runDiffCommand(command.args, options),
    );
  addCommand('ask <id> <question>', "ask a read-only agent about the run's record").action(
    async (id, question, options) => (await import('../commands/ask.ts')).runAskCommand(id, question, options),
  );
  addCommand('dashboard [id]', 'open the web dashboard')
    .option('--stop', 'stop serving it, and revoke its token')
    .action(async (id, options) => (await import('../commands/dashboard.ts')).runDashboardCommand(id, options));
  addCommand('ui [id]', "print the run's URL in Temporal's Web UI").action(async (id, options) =>
    (await import('../commands/ui.ts')).runUiCommand(id, options),
  );
}
