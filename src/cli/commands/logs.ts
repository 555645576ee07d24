import { once } from 'node:events';
import { type LogEntry, streamLogs } from '../../app/queries/stream-logs.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { createCliContext } from '../context.ts';
import { relayStream } from '../relay.ts';
import { formatJson } from '../view/layout.ts';
import { formatTimestampedLines } from '../view/progress.ts';

const PREFIXES = { command: '    $ ', stdout: '    │ ', stderr: '    ┊ ', prompt: '    > ', tool_result: '    │   ⎿ ' };

export async function runLogsCommand(
  id: string,
  task: string | undefined,
  { json, ...options }: { follow?: boolean; prompts?: boolean; toolResults?: boolean; json?: boolean },
): Promise<void> {
  const input = { id, task, ...options };
  await printEntries(streamLogs(createCliContext(), input), json).catch((error) =>
    printEntries(relayStream(error, 'streamLogs', input), json),
  );
}

async function printEntries(entries: AsyncIterable<LogEntry>, json: boolean | undefined): Promise<void> {
  for await (const entry of entries) {
    const lines = formatEntry(entry, json);
    if (lines.length > 0 && !process.stdout.write(`${lines.join('\n')}\n`)) await once(process.stdout, 'drain');
  }
}

/** With `json`, each line is one object. */
function formatEntry(entry: LogEntry, json: boolean | undefined): string[] {
  if (entry.type === 'event')
    return json
      ? [formatJson(entry.event)]
      : entry.messages.flatMap((text) => formatTimestampedLines(entry.event.at, text));
  const { type, key, stream, lines } = entry;
  return lines.map((text) =>
    json ? formatJson({ type, key, stream, text }) : PREFIXES[stream] + escapeControlCharacters(text),
  );
}
