// The commands and queries that this host's service calls for another host's CLI.

import { abortRun } from '../app/commands/abort-run.ts';
import { openPullRequest } from '../app/commands/open-pull-request.ts';
import { steerAndRemember } from '../app/commands/remember-instruction.ts';
import { replacePlan } from '../app/commands/replace-plan.ts';
import { replanRun } from '../app/commands/replan-run.ts';
import { followUpRun, revertTask } from '../app/commands/request-task.ts';
import { resumeRun } from '../app/commands/resume-run.ts';
import { sendControl } from '../app/commands/send-control.ts';
import { previewSync, syncRun } from '../app/commands/sync-run.ts';
import { updateRun } from '../app/commands/update-run.ts';
import type { CallerContext } from '../app/context.ts';
import { getDiff } from '../app/queries/get-diff.ts';
import { getPlan } from '../app/queries/get-plan.ts';
import { getRunStatus } from '../app/queries/get-run-status.ts';
import { getTaskDetails } from '../app/queries/get-task-details.ts';
import { getUiUrl } from '../app/queries/get-ui-url.ts';
import { listRuns } from '../app/queries/list-runs.ts';
import { type EventStream, streamEvents } from '../app/queries/stream-events.ts';
import { streamLogs } from '../app/queries/stream-logs.ts';
import type { RunOperation } from '../remote/membership/operation-sessions.ts';
import { formatStatus } from './commands/status.ts';
import { createCliContext } from './context.ts';
import { getOutcome } from './follow.ts';
import { createLineView } from './view/view.ts';

type RunInput = { id: string; json?: boolean; task?: string };

const OPERATIONS: Record<string, (context: CallerContext, input: never) => unknown> = {
  listRuns,
  getRunStatus,
  getTaskDetails,
  getDiff,
  getUiUrl,
  streamLogs,
  sendControl,
  steerAndRemember,
  resumeRun,
  replanRun,
  getPlan,
  replacePlan,
  followUpRun,
  revertTask,
  syncRun,
  openPullRequest,
  previewSync,
  // These read a `RunRecord`, whose files are on this host, so they return formatted text.
  formatStatus,
  abortRun: async (context, input: RunInput) => getOutcome(await abortRun(context, input), input.json),
  watchRun: async (context, input: RunInput) => readToOutcome(context, await streamEvents(context, input), input),
  async updateRun(context, input: RunInput) {
    const result = await updateRun(context, input);
    return 'effect' in result ? result : readToOutcome(context, result, input);
  },
};

export const runOperation: RunOperation = async function* ({ name, input }, onProgress, signal) {
  const operation = OPERATIONS[name];
  if (!operation) throw new Error(`Unknown operation ${name}. The hosts run different versions of codearmy.`);
  const result = await operation(createCliContext(onProgress, signal), input as never);
  yield* Symbol.asyncIterator in Object(result) ? (result as AsyncIterable<unknown>) : [result];
};

async function readToOutcome(context: CallerContext, { record, read }: EventStream, { json, task }: RunInput) {
  await read(createLineView(record, (text) => context.onProgress?.(text)));
  return getOutcome(record, json, task);
}
