import { existsSync } from 'node:fs';
import type { ControlRequest } from '../engine/model.ts';
import { isTakeoverControl } from '../engine/reducers/takeover.ts';
import { findTask, getRepo, isTaskFinished } from '../engine/selectors.ts';
import { getSuggestedCommands } from '../engine/suggested-commands.ts';
import { validateControl } from '../engine/validate-control.ts';
import { shortenRef } from '../lib/text.ts';
import { stripCredentials } from '../platform/git/git.ts';
import { formatShellCommand } from '../platform/process/quote.ts';
import { readLandings } from '../store/landings.ts';
import type { RunRecord } from '../store/run-record.ts';

const INSTRUCTION_COMMANDS = ['steer', 'answer', 'retry', 'replan', 'followup', 'takeover', 'submit'];
const REMOVAL_COMMANDS = ['cancel', 'revert'];
const RESUME_PATTERN = /^codearmy resume | --resume$/;

/** A valid command that comes closest to the intent of the rejected `request`. */
export function getAlternativeCommand(record: RunRecord, { command, task: taskId }: ControlRequest): string {
  const { model, state, spec } = record;
  const task = findTask(state, taskId);
  const isCleaned = !existsSync(record.paths.runtime);
  const isValid = (request: ControlRequest) => !isCleaned && validateControl(model, state, request) === undefined;
  const statusCommand = `codearmy status ${spec.id}`;
  if (command === 'submit' && task && isValid({ command: 'takeover', task: task.id }))
    return `codearmy submit ${spec.id} ${task.id}`;
  if (isTakeoverControl({ command }) && task && !isTaskFinished(task) && !state.ended)
    return `codearmy watch ${spec.id}`;
  if (REMOVAL_COMMANDS.includes(command) && task) {
    if (isValid({ command: 'revert', task: task.id })) return `codearmy revert ${spec.id} ${task.id}`;
    if (!isTaskFinished(task) && isValid({ command: 'cancel', task: task.id }))
      return `codearmy cancel ${spec.id} ${task.id}`;
    const isRevertable = task.next === 'done' && task.kind === 'code' && !task.landedNothing && !model.controls.revert;
    const branch = spec.repos.find(({ name }) => name === task.repo)?.branch;
    return isRevertable && isValid({ command: 'update' })
      ? `git switch ${branch} && git revert --no-edit ${task.commit} && codearmy update ${spec.id}`
      : statusCommand;
  }
  if (state.ended && !isCleaned && (command === 'resume' || state.ended === 'failed')) {
    const resumeCommand = getSuggestedCommands(model, state, spec.id).find((other) => RESUME_PATTERN.test(other));
    if (resumeCommand) return resumeCommand;
  }
  if (!INSTRUCTION_COMMANDS.includes(command) || (taskId !== undefined && !task && !state.ended)) return statusCommand;
  for (const target of task ? [task.id, undefined] : [undefined]) {
    const alternative = (['followup', 'steer'] as const).find((name) => isValid({ command: name, task: target }));
    if (alternative) return `codearmy ${alternative} ${spec.id} "…"${target ? ` --task ${target}` : ''}`;
  }
  return state.ended ? formatNewRunCommand(record) : statusCommand;
}

/** Starts a run from the result of `record`. */
export function formatNewRunCommand({ spec, state, paths }: RunRecord): string {
  const [{ name, source, branch, baseRef }] = spec.repos;
  const { tip, published } = getRepo(state, name);
  // The branch of a landed result is often deleted.
  const base = published && readLandings(paths)[name]?.tip !== tip ? branch : baseRef && shortenRef(baseRef);
  const baseOption = base ? ['--base', base] : [];
  return `codearmy run "…" ${formatShellCommand(['--repo', stripCredentials(source), ...baseOption])}`;
}
