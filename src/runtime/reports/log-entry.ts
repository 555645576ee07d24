import type { Language } from '../../engine/explain-messages.ts';
import { LOG_MESSAGES } from './messages/log.ts';

export interface LogEntry {
  /** Only `logs` prints `trace`. On a terminal, the live view replaces `detail`. */
  level: 'trace' | 'detail' | 'info' | 'good' | 'warn' | 'bad';
  text: string;
  /** Set on entries that are also sent to chat. Only these are translated. */
  topic?: 'plan' | 'phase' | 'rework' | 'blocked' | 'question' | 'trouble' | 'control';
}

export const createLogEntry = (level: LogEntry['level'], text: string, detail?: string | null): LogEntry => ({
  level,
  text: detail ? `${text}: ${detail}` : text,
});

export function createLogEntryFactory(language: Language) {
  const messages = LOG_MESSAGES[language];
  const createTopicEntry = (
    topic: LogEntry['topic'],
    level: LogEntry['level'],
    text: string,
    detail?: string,
  ): LogEntry => ({
    topic,
    level,
    text: detail ? messages.withDetail(text, detail) : text,
  });
  return { messages, createTopicEntry };
}
