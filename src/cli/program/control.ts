import type { Command } from 'commander';
import { FORGE_NAMES } from '../../engine/forges.ts';
import type { runSendControlCommand } from '../commands/controls.ts';
import { createCommandFactory, parseNumberOption } from './options.ts';

export function addControlCommands(program: Command): void {
  const addCommand = createCommandFactory(program);
  const addMessageCommand = (usage: string, description: string) =>
    addCommand(usage, description).option('-m, --message <text>', 'a note for the record');
  const loadControls = () => import('../commands/controls.ts');
  const sendControl: typeof runSendControlCommand = async (input) =>
    (await loadControls()).runSendControlCommand(input);

  program.commandsGroup('Control:');
  addMessageCommand('pause <id>', 'let running steps finish, and start no more')
    .alias('hold')
    .option('--now', 'stop running steps too; their edits are kept')
    .action((id, options) => sendControl({ ...options, command: 'pause', id }));
  addMessageCommand('resume <id>', 'continue after a pause, or after you have fixed what stopped the run')
    .option('--budget <usd>', "the run's new total budget", parseNumberOption)
    .option('--parallel <n>', 'how many tasks run at once', parseNumberOption)
    .option('--config <file>', 'change the settings that this file names')
    .option('--env', "give agents and checks this shell's environment")
    .option('--allow-red-base', 'continue even if the baseline checks fail')
    .action(async (id, options) => {
      const { resumeRun } = await import('../../app/commands/resume-run.ts');
      await (await loadControls()).runControlCommand(resumeRun, { ...options, id }, 'resumeRun');
    });
  addMessageCommand('abort <id>', 'end the run; unfinished work is kept on refs').action(async (id, options) =>
    (await loadControls()).runAbortCommand(id, options),
  );
  addCommand('approve <id>', "accept the plan, or a task's weakened tests")
    .option('--task <task>', 'let this blocked task land with what the inspection found')
    .action((id, options) => sendControl({ ...options, command: 'approve', id }));
  addCommand('answer <id> <text>', 'answer what the run is asking')
    .option('--task <task>', 'answer one blocked task')
    .action((id, message, options) => sendControl({ ...options, command: 'answer', id, message }));
  addCommand('steer <id> <text...>', 'add an instruction to every later prompt')
    .option('--task <task>', "only to one task's prompts")
    .option('--now', 'also interrupt running agents with it')
    .option('--remember', 'also keep it for later runs on the repository')
    .action(async (id, words, options) => {
      const input = { ...options, command: 'steer', id, message: words.join(' ') };
      if (!options.remember) return sendControl(input);
      const { steerAndRemember } = await import('../../app/commands/remember-instruction.ts');
      await (await loadControls()).runControlCommand(steerAndRemember, input, 'steerAndRemember');
    });
  addCommand('plan <id>', 'print the remaining plan as YAML')
    .option('--edit', 'change it in $EDITOR; unchanged tasks keep their work')
    .action(async (id, options) => (await import('../commands/plan.ts')).runPlanCommand(id, options));
  addCommand('replan <id> <why>', 'keep what has landed, and plan the rest again')
    .option('--plan <file>', 'use this plan for the rest')
    .action(async (id, message, options) => {
      const { replanRun } = await import('../../app/commands/replan-run.ts');
      await (await loadControls()).runControlCommand(replanRun, { ...options, id, message }, 'replanRun');
    });
  addCommand('followup <id> <text>', 'add one task to a live, completed or landed run, and follow it')
    .option('--comments <file>', 'line comments, as JSON: [{"path": "a.ts", "line": 12, "body": "text"}]')
    .option('--task <task>', 'the landed task that the feedback is about')
    .option('--repo <name>', 'the repository to change, if the run has several')
    .option('--detach', 'add the task without following it')
    .action(async (id, text, options) =>
      (await import('../commands/feedback.ts')).runFollowupCommand(id, text, options),
    );
  addMessageCommand('revert <id> <task>', 'undo a landed task through the merge queue, and follow it')
    .option('--detach', 'queue the revert without following it')
    .action(async (id, task, options) => (await import('../commands/feedback.ts')).runRevertCommand(id, task, options));
  addCommand('takeover <id> <task>', "stop a task's agent, and check its work out for you").action(
    async (id, task, options) => (await import('../commands/takeover.ts')).runTakeoverCommand(id, task, options),
  );
  addCommand('submit <id> <task>', 'hand your work on a task back: checks, review, merge')
    .option('--from <ref>', "submit this commit, instead of the files in the task's directory")
    .option('-m, --message <text>', 'a note for the reviewer')
    .action(async (id, task, options) => {
      const { submitTask } = await import('../../app/commands/submit-task.ts');
      await (await loadControls()).runControlCommand(submitTask, { ...options, id, task });
    });
  addMessageCommand('retry <id> <task>', 'run a blocked task again').action((id, task, options) =>
    sendControl({ ...options, command: 'retry', id, task }),
  );
  addMessageCommand('cancel <id> <task>', 'cancel a task and its dependents').action((id, task, options) =>
    sendControl({ ...options, command: 'cancel', id, task }),
  );
  addMessageCommand('accept <id> <task>', 'choose the trial that is to be merged').action((id, task, options) =>
    sendControl({ ...options, command: 'accept', id, task }),
  );
  addCommand('sync <id>', `bring the run's ${FORGE_NAMES} issue and merge requests up to date now`)
    .option('--dry-run', 'print the comments, and send nothing')
    .action(async (id, options) => (await import('../commands/sync.ts')).runSyncCommand(id, options));
  addCommand('update <id>', "merge the base branch's new commits, and yours on the result branch").action(
    async (id, options) => (await loadControls()).runUpdateCommand(id, options),
  );
  addCommand('land <id>', 'fast-forward the base branch to the result')
    .option('--squash', 'add the result to it as one commit')
    .action(async (id, options) => (await import('../commands/land.ts')).runLandCommand(id, options));
  addCommand('pr <id>', "open or update the run's pull or merge request").action(async (id, options) =>
    (await import('../commands/sync.ts')).runPrCommand(id, options),
  );
}
