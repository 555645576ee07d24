import { existsSync } from 'node:fs';
import { RunRecordWriter } from '../../activities/run-writer.ts';
import { cleanEnvironment } from '../../agents/environment.ts';
import { COMMAND_MESSAGES, type CommandMessages } from '../../engine/commands/messages.ts';
import type { Command, ParseResult } from '../../engine/commands/parse.ts';
import type { Control } from '../../engine/controls.ts';
import { findTask } from '../../engine/selectors.ts';
import { validateControl } from '../../engine/validate-control.ts';
import { getKind } from '../../kinds/index.ts';
import { InputError } from '../../lib/errors.ts';
import { normalizeId } from '../../lib/ids.ts';
import { pollUntil } from '../../platform/process/poll.ts';
import { formatRunStatus } from '../../runtime/reports/notifications.ts';
import { loadChatSecrets } from '../../store/chat.ts';
import { listRuns } from '../../store/find.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { saveShellEnv } from '../../store/secrets.ts';
import { discardStaleControlFile, enqueueControl } from '../enqueue-control.ts';

/** The id comes from the message, so a second delivery of it is the same control. */
type Origin = Pick<Control, 'id' | 'by' | 'via'>;
/** Returns why the sender may not give this command to this run, if they may not. */
type Authorize = (record: RunRecord, command: Control['command']) => Promise<string | undefined>;
export type NonEmptyRuns = [RunRecord, ...RunRecord[]];

export interface CommandReply {
  text: string;
  /** Set if a control was sent, in which case `text` is valid only once the run has recorded it. */
  sent?: { run: string; command: Control['command']; task?: string };
}

const ACK_TIMEOUT_MS = 20_000;
const MAX_LISTED_RUNS = 20;

export const getCommandMessages = ({ spec }: RunRecord): CommandMessages => COMMAND_MESSAGES[spec.config.language];

/** Handles a command from any channel. `runs` are those that its sender may control there. */
export async function handleTextCommand(
  parsed: ParseResult,
  runs: NonEmptyRuns,
  origin: Origin,
  authorize?: Authorize,
): Promise<CommandReply> {
  if ('formatUsageError' in parsed) return { text: parsed.formatUsageError(getCommandMessages(runs[0])) };
  const record = selectRun(parsed, runs);
  if (!record) {
    const ids = listCandidateRuns(runs).map(({ spec }) => spec.id);
    return { text: getCommandMessages(runs[0]).whichRun(ids.slice(0, MAX_LISTED_RUNS)) };
  }
  const { state, spec, paths } = record;
  const messages = getCommandMessages(record);
  const createReply = (text: string) => ({ text: `${spec.id}: ${text}` });
  const { command, now, message } = parsed;
  if (command === 'status') return createReply(formatRunStatus(record, getKind(record.spec), Date.now()));
  if (state.controls.includes(origin.id)) return createReply(messages.recorded);

  // Someone who writes `abort T3` does not mean the whole run.
  const namedTask = ['abort', 'pause'].includes(command) && findTaskId(record, getFirstWord(message));
  if (namedTask) return createReply(messages.wholeRun(command, namedTask));
  const task = findTaskId(record, parsed.task) ?? parsed.task;
  const denialReason = await authorize?.(record, command);
  if (denialReason) return createReply(denialReason);
  try {
    const effect = await enqueueControl(record, { ...origin, command, task, now, message }, async () => {
      if (!state.ended) return;
      discardStaleControlFile(paths);
      if (existsSync(paths.shellEnv)) return;
      // Agents need the user's full environment, which was deleted. A merge needs only the saved chat variables.
      if (command !== 'accept') {
        const argument = command === 'revert' ? task : '"…"';
        throw new InputError(messages.needsTerminal(`codearmy ${command} ${spec.id} ${argument}`), 'invalid_state');
      }
      await saveShellEnv(paths, cleanEnvironment(loadChatSecrets(paths).env), loadChatSecrets(paths).env);
    });
    return { ...createReply(effect), sent: { run: spec.id, command, task } };
  } catch (error) {
    if (error instanceof InputError && error.code === 'invalid_state') return createReply(error.message);
    throw error;
  }
}

/**
 * Returns `text` once the run has recorded control `id`. Otherwise returns why it was rejected, or that it is queued.
 */
export async function waitForControlAck({ text, sent }: CommandReply, runs: RunRecord[], id: string): Promise<string> {
  const record = runs.find(({ spec }) => spec.id === sent?.run);
  if (!sent || !record) return text;
  const checkAck = async () => {
    if (record instanceof RunRecordWriter && !record.isWritten) return undefined;
    if (record.state.controls.includes(id)) return text;
    const validationError = validateControl(record.model, record.state, sent);
    return validationError && `${sent.run}: ${validationError}`;
  };
  return (await pollUntil(checkAck, ACK_TIMEOUT_MS)) ?? `${sent.run}: ${getCommandMessages(record).queued}`;
}

/** `abort cache` also names a run, as in the CLI. It must never reach another run as a message. */
function selectRun({ command, run, task, message }: Command, runs: NonEmptyRuns): RunRecord | undefined {
  const takesText = task !== undefined || ['steer', 'answer', 'replan', 'followup'].includes(command);
  const ids = listRuns(runs[0].paths.home);
  const id = run ?? ids.find((runId) => !takesText && runId === getFirstWord(message));
  const matchesId = (runId: string, input: string) => (ids.includes(input) ? runId === input : runId.startsWith(input));
  const [match, ...others] =
    id === undefined ? listCandidateRuns(runs) : runs.filter(({ spec }) => matchesId(spec.id, id));
  return others.length === 0 ? match : undefined;
}

const listCandidateRuns = (runs: NonEmptyRuns): RunRecord[] =>
  runs.every(({ state }) => state.ended) ? runs : runs.filter(({ state }) => !state.ended);

const getFirstWord = (text = ''): string | undefined => text.split(/[\s,:，：]/, 1)[0];

/** Ignores case, because phone keyboards capitalize input. */
const findTaskId = ({ state }: RunRecord, input = ''): string | undefined =>
  findTask(state, input)?.id ?? Object.keys(state.tasks).find((id) => normalizeId(id) === normalizeId(input));
