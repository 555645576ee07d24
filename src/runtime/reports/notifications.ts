// Chat notifications: short plain text in the run's language.

import { acceptsCommands } from '../../engine/chat.ts';
import { COMMAND_MESSAGES } from '../../engine/commands/messages.ts';
import { parseCommand } from '../../engine/commands/parse.ts';
import type { RunEvent } from '../../engine/events.ts';
import { formatCost, formatRunStatusReason, formatStepLabel } from '../../engine/explain.ts';
import { countTasksByStatus, listBlockedTasks, listUnverifiedRepos } from '../../engine/progress.ts';
import { computeRunStatus, getKnownCost, type RunStatus } from '../../engine/status.ts';
import { getSuggestedCommands } from '../../engine/suggested-commands.ts';
import { escapeControlCharacters, formatTruncatedList, toTitle, truncateText } from '../../lib/text.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { RunKind } from '../run-kind.ts';
import { createLogEntries } from './event-log-entries.ts';
import type { LogEntry } from './log-entry.ts';
import { LOG_MESSAGES } from './messages/log.ts';

export interface Notification {
  seq: number;
  at: number;
  event: NonNullable<LogEntry['topic']> | 'started' | 'stopped' | 'finished';
  text: string;
  state: RunStatus;
  cost_usd: number | null;
  /** The channel through which a control was sent. */
  via?: string;
  /** For a question or a blocked task: the commands that resolve it. */
  commands?: string[];
}

const MAX_LINE_COUNT = 8;

/** `event` must be the last event applied to `record`. */
export function createNotifications(record: RunRecord, kind: RunKind, event: RunEvent): Notification[] {
  const { state, spec } = record;
  const { language } = spec.config;
  const via = event.type === 'control' ? event.control.via : undefined;
  const createNotification = (topic: Notification['event'], text: string): Notification => ({
    seq: event.seq,
    at: event.at,
    event: topic,
    text,
    via,
    commands: requiresUserAction({ event: topic }) ? listChatCommands(record).filter(isControlCommand) : undefined,
    state: computeRunStatus(state),
    cost_usd: getKnownCost(state.spend),
  });
  if (event.type === 'created') return [createNotification('started', LOG_MESSAGES[language].started)];
  if (event.type === 'parked') return [createNotification('stopped', formatRunStatus(record, kind, event.at))];
  if (event.type === 'ended') return [createNotification('finished', formatRunStatus(record, kind, event.at))];
  return createLogEntries(record, kind, event, language).flatMap(({ topic, text }) =>
    topic ? createNotification(topic, text) : [],
  );
}

export const isStopNotification = ({ event }: Notification): boolean => event === 'stopped' || event === 'finished';

export const requiresUserAction = ({ event }: Pick<Notification, 'event'>): boolean =>
  event === 'blocked' || event === 'question';

const isControlCommand = (command: string): boolean => !command.startsWith('codearmy watch');

function listChatCommands({ model, state, spec }: RunRecord): string[] {
  const isAvailableInChat = (command: string) =>
    state.ended
      ? spec.config.feishu?.app?.allow && command.startsWith('codearmy accept')
      : acceptsCommands(spec.config);
  return getSuggestedCommands(model, state, spec.id).map((command) =>
    isAvailableInChat(command) ? convertToChatCommand(command) : command,
  );
}

/** The run's status, its reason and the suggested commands. Also the reply to the `status` text command. */
export function formatRunStatus(record: RunRecord, { view }: RunKind, now: number): string {
  const { state, spec } = record;
  const { language } = spec.config;
  const messages = COMMAND_MESSAGES[language];
  const { done, total } = countTasksByStatus(state);
  const cost = messages.cost(formatCost(state.spend, language));
  const reason = formatRunStatusReason(state, language, now);
  const running = Object.values(state.inFlight).filter(({ step }) => step.slot !== undefined);
  const suggestedCommands = listChatCommands(record);
  return [
    [messages.states[computeRunStatus(state)], total > 0 && messages.done(done, total), cost]
      .filter(Boolean)
      .join(' · '),
    ...(view?.getChatFields?.(record, language) ?? []).map(([label, ...lines]) => `${label}: ${lines.join('; ')}`),
    reason && truncateText(reason, 2500),
    running.length > 0 &&
      messages.now(
        formatTruncatedList(
          running,
          5,
          ({ step }) => formatStepLabel(record.model, step),
          (count) => `+${count}`,
        ),
      ),
    state.ended === 'completed' && messages.result(spec.repos[0].branch, listUnverifiedRepos(state).length === 0),
    (state.isAwaitingInput || state.ended || listBlockedTasks(state).length > 0 || view?.alwaysSuggestsCommands) &&
      suggestedCommands.length > 0 &&
      messages.next(suggestedCommands.slice(0, 4)),
  ]
    .filter(Boolean)
    .join('\n');
}

/** Combines `notifications` into one message, within the 20 KB limit of a Feishu custom bot. */
export function formatNotificationDigest({ spec }: Pick<RunRecord, 'spec'>, notifications: Notification[]): string {
  const last = notifications.at(-1);
  const stopText = last && isStopNotification(last) ? last.text : '';
  // Drops obsolete stops, entries that the last stop repeats, and duplicates such as one outage reported by each task.
  const updates = notifications.filter(
    (notification) => !isStopNotification(notification) && !stopText.includes(notification.text),
  );
  const distinct = [...new Map(updates.map((notification) => [notification.text, notification])).values()];
  const selectedUpdates = new Set(
    distinct.toSorted((a, b) => Number(requiresUserAction(a)) - Number(requiresUserAction(b))).slice(-MAX_LINE_COUNT),
  );
  const omittedCount = distinct.length - selectedUpdates.size;
  // Without a stop, which would list them, a question carries its own commands and has room for more text.
  const commands = stopText ? [] : (distinct.findLast(requiresUserAction)?.commands ?? []);
  const formatUpdate = (notification: Notification) =>
    truncateText(escapeControlCharacters(notification.text), !stopText && requiresUserAction(notification) ? 700 : 300);
  return [
    `[codearmy] ${spec.id} · ${toTitle(spec.title)}`,
    ...distinct
      .filter((notification) => selectedUpdates.has(notification))
      .map((notification) => `• ${indentContinuationLines(formatUpdate(notification))}`),
    ...(omittedCount > 0 ? [LOG_MESSAGES[spec.config.language].more(omittedCount, spec.id)] : []),
    ...(commands.length > 0 ? [COMMAND_MESSAGES[spec.config.language].next(commands.slice(0, 6))] : []),
    ...(stopText ? [truncateText(escapeControlCharacters(stopText), 3200)] : []),
  ].join('\n');
}

/** Prevents a line of agent output from imitating a line of the notification. */
const indentContinuationLines = (text: string): string => text.replace(/\n+/g, '\n  ');

/** The chat syntax for the CLI `command`, or `command` itself if chat does not support it. */
function convertToChatCommand(command: string): string {
  const chatCommand = command.replace(/^codearmy (\S+) /, '/codearmy $1 --run ');
  const parsed = parseCommand(chatCommand);
  return parsed && !('formatUsageError' in parsed) ? chatCommand : command;
}
