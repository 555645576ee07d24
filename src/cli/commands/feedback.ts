import { followUpRun, type RequestResult, revertTask } from '../../app/commands/request-task.ts';
import { streamEvents } from '../../app/queries/stream-events.ts';
import { readCommentsFile } from '../../config/comments-file.ts';
import { createCliContext } from '../context.ts';
import { followRun, type RunOutcome } from '../follow.ts';
import { callOrRelay, relayIfUnknown } from '../relay.ts';
import { printProgress } from '../view/wrap.ts';
import { printEffect } from './controls.ts';

interface OutputOptions {
  detach?: boolean;
  json?: boolean;
}

interface FollowupOptions extends OutputOptions {
  comments?: string;
  task?: string;
  repo?: string;
}

export async function runFollowupCommand(id: string, message: string, options: FollowupOptions): Promise<void> {
  const comments = options.comments === undefined ? [] : readCommentsFile(options.comments);
  const input = { id, message, task: options.task, repo: options.repo, comments };
  await followTask(await callOrRelay('followUpRun', followUpRun, input), options);
}

export async function runRevertCommand(
  id: string,
  task: string,
  options: OutputOptions & { message?: string },
): Promise<void> {
  await followTask(await callOrRelay('revertTask', revertTask, { id, task, message: options.message }), options);
}

async function followTask(result: RequestResult, { detach, json }: OutputOptions): Promise<void> {
  if (detach) return printEffect(result, json);
  const { id, task, effect } = result;
  printProgress(effect);
  const relay = relayIfUnknown<RunOutcome>('watchRun', { id, json, task });
  await followRun(await streamEvents(createCliContext(), { id }).catch(relay), { json, task, ownsRun: true });
}
