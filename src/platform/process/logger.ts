import type { Logger } from 'pino';
import { escapeControlCharacters } from '../../lib/text.ts';
import { lazyRequire } from '../lazy-require.ts';

let logger: Logger | undefined;
let redact = (text: string): string => text;
let isJsonOutput = false;

/** Masks each string of an entry with `redactor`, and writes JSON unless stderr is a terminal. Commands write text. */
export function configureServiceLog(redactor: (text: string) => string): void {
  redact = redactor;
  isJsonOutput = !process.stderr.isTTY;
}

/** The logger, which writes synchronously to stderr. Pass a run's id as `run`, and an exception as `error`. */
export function getLogger(): Logger {
  logger ??= createLogger();
  return logger;
}

/** Returns a callback for `catch` or an `error` event, which logs the error with `message` and `fields`. */
export const createErrorHandler =
  (message: string, fields: object = {}) =>
  (error: unknown): void =>
    getLogger().error({ ...fields, error }, message);

/** Formats a JSON entry as text. Any other line, such as a crash report of Node.js, is returned unchanged. */
export function formatLogLine(line: string): string {
  if (!line.startsWith('{"level":')) return line;
  try {
    const { level, time, message, error, ...fields } = JSON.parse(line);
    const errorText = (process.env.CODEARMY_DEBUG && error?.stack) || error?.message;
    const context = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
    return escapeControlCharacters(
      `${time} ${level.toUpperCase()} ${message}${context.join('')}${errorText ? `: ${errorText}` : ''}`,
    );
  } catch {
    // A full disk truncates entries.
    return line;
  }
}

function createLogger(): Logger {
  const pino: typeof import('pino') = lazyRequire('pino');
  // Other properties are omitted, because an HTTP client's error holds its request headers.
  const serializeError = (error: unknown) => {
    if (!(error instanceof Error)) return { message: String(error) };
    // `message` includes each `cause`, where Temporal's client stores the server's message.
    const { type, message, stack } = pino.stdSerializers.err(error);
    return { type, message, stack };
  };
  return pino(
    {
      base: null,
      messageKey: 'message',
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { error: serializeError },
    },
    { write: writeEntry },
  );
}

/** `console` drops what it cannot write. On a full disk, `pino.destination` would throw and buffer without limit. */
function writeEntry(json: string): void {
  const line = JSON.stringify(JSON.parse(json), (_, value) => (typeof value === 'string' ? redact(value) : value));
  console.error(isJsonOutput ? line : formatLogLine(line));
}
