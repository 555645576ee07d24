import { takeOverTask } from '../../app/commands/take-over-task.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';

export async function runTakeoverCommand(id: string, task: string, { json }: { json?: boolean }): Promise<void> {
  const result = await takeOverTask(createCliContext(), { id, task });
  if (json) return printJson(result);
  const lines = [
    `${task} is yours. No agent works on it until you hand it back.`,
    `Directory: ${result.directory}`,
    result.newer_work_branch &&
      `It has edits that you did not submit, so the agent's newer work is on its branch ${result.newer_work_branch}.`,
    result.results_directory && `Its results are due in: ${result.results_directory}`,
    result.resume_command && `Reopen the conversation: ${result.resume_command}`,
    'Agents wrote its files, and what you run there is not sandboxed.',
    `Hand it back, committed or not: codearmy submit ${result.id} ${task}`,
  ];
  console.log(lines.filter(Boolean).join('\n'));
}
