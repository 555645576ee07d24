import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { RunEvent } from '../../engine/events.ts';
import { hasJobEnded } from '../../engine/jobs/job.ts';
import { findTask, isTaskFinished } from '../../engine/selectors.ts';
import type { Step } from '../../engine/steps.ts';
import { parseTaskArgument } from '../../engine/task-argument.ts';
import { getKind } from '../../kinds/index.ts';
import { MODELS } from '../../kinds/models.ts';
import { getErrorCode, getErrorMessage, InputError } from '../../lib/errors.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { getRunPaths, type RunPaths } from '../../platform/home/paths.ts';
import { createLogEntries } from '../../runtime/reports/event-log-entries.ts';
import { resolveRun } from '../../store/find.ts';
import { replayRecord } from '../../store/replay.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { followOutput, type OutputChunk } from '../../store/step-output.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { readServiceInfo } from '../service-control/info.ts';
import { callService } from '../service-control/ipc-client.ts';

const POLL_MS = 250;
/** Each fetch from another host is a workflow. */
const MIN_FETCH_INTERVAL_MS = 3000;

export const StreamLogsInput = z.object({
  id: z.string(),
  task: z.string().optional(),
  follow: z.boolean().optional(),
  /** Include each agent's prompt, and the output of its tools. */
  prompts: z.boolean().optional(),
  toolResults: z.boolean().optional(),
});

interface EventEntry {
  type: 'event';
  event: RunEvent;
  /** The step that the event starts or ends. */
  step?: Step;
  messages: string[];
}

export type LogEntry = EventEntry | (OutputChunk & { type: 'output'; key: string });

/** A run's timeline, or one task's, with what the steps printed. */
export async function* streamLogs(
  context: CallerContext,
  input: z.input<typeof StreamLogsInput>,
): AsyncGenerator<LogEntry> {
  const { id, task: taskName, follow, prompts, toolResults } = parseInput(StreamLogsInput, input);
  const taskId = taskName && parseTaskArgument(taskName);
  const { home, onProgress } = context;
  const entries: EventEntry[] = [];
  const record = replayIntoEntries(getRunPaths(home, resolveRun(home, id)), taskId, entries);
  const { state, paths } = record;
  if (taskId !== undefined && entries.length === 0 && !findTask(state, taskId))
    throw new InputError(
      `${paths.id} has no task ${escapeControlCharacters(taskId)}. See them with: codearmy status ${paths.id}`,
    );
  const hasMore = () => {
    const task = findTask(state, taskId);
    const hasTaskEnded = taskId !== undefined && (!task || (isTaskFinished(task) && !task.running));
    return follow && !state.ended && !state.isAwaitingInput && !hasTaskEnded;
  };
  if (hasMore() && !(await readServiceInfo(home))) onProgress?.('The service is down. Start it with: codearmy up');

  const outputs = new Map<string, ReturnType<typeof followOutput>>();
  async function* readOutput(key: string, isLast: boolean): AsyncGenerator<LogEntry> {
    for await (const chunk of outputs.get(key)?.(isLast) ?? []) yield { type: 'output', key, ...chunk };
  }
  let fetchedAt = 0;
  for (;;) {
    for (const entry of entries.splice(0)) {
      const { event, step } = entry;
      if (event.type === 'step_finished') {
        const { job } = event.outcome;
        const key = step?.job && job && hasJobEnded(job) ? step.job.id : event.key;
        yield* readOutput(key, true);
        outputs.delete(key);
      }
      yield entry;
      if (step && event.type === 'step_started' && (taskId !== undefined || isRunLevelStep(step))) {
        // A job's output spans all the steps that poll it.
        const key = step.job?.id ?? step.key;
        if (!outputs.has(key)) outputs.set(key, followOutput(paths, { ...step, key }, { prompts, toolResults }));
      }
    }
    if (Date.now() - fetchedAt >= MIN_FETCH_INTERVAL_MS) {
      for (const key of outputs.keys())
        if (state.inFlight[key]?.step.host) await fetchRemoteOutput(context, paths.id, key);
      fetchedAt = Date.now();
    }
    for (const key of outputs.keys()) yield* readOutput(key, !hasMore());
    if (!hasMore()) return;
    await sleep(POLL_MS, undefined, { signal: context.signal });
    record.refresh();
  }
}

/** Asks the service to fetch the output so far of step `key`, which runs on another host. */
async function fetchRemoteOutput(context: CallerContext, run: string, key: string): Promise<void> {
  await callService(context, { type: 'fetchOutput', run, key }).catch((error) => {
    if (getErrorCode(error) !== 'run_not_found') context.onProgress?.(escapeControlCharacters(getErrorMessage(error)));
  });
}

/** Replays the record, and appends each event to `entries` with the messages for the state at that event. */
function replayIntoEntries(paths: RunPaths, task: string | undefined, entries: EventEntry[]): RunRecord {
  return replayRecord(paths, MODELS, (record, event) => {
    const step = 'step' in event ? event.step : 'key' in event ? record.history.steps.get(event.key)?.step : undefined;
    const subjects = step?.candidates ?? [event.type === 'control' ? event.control : (step?.job ?? step)];
    if (task !== undefined && !subjects.some((subject) => subject?.task === task)) return;
    entries.push({
      type: 'event',
      event,
      step,
      messages: createLogEntries(record, getKind(record.spec), event).map(({ text }) => text),
    });
  });
}

const isRunLevelStep = ({ task, candidates, job }: Step): boolean => !task && !candidates && !job?.task;
