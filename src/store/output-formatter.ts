import { stripVTControlCharacters } from 'node:util';
import type { TranscriptEntry } from '../agents/agent.ts';
import { AGENTS } from '../agents/index.ts';
import { formatOutputLine } from '../agents/output.ts';
import type { Step } from '../engine/steps.ts';
import { getProcessFiles } from '../platform/process/step-files.ts';

/** One output file of a process, and a function that formats its complete lines. */
export interface OutputStream {
  name: 'stdout' | 'stderr';
  file: string;
  read(text: string): string[];
  joinChunks?(text: string): string;
  /** Set for an agent whose output distinguishes messages from tool calls. */
  readTranscriptEntry?(line: string): TranscriptEntry | undefined;
  /** The tool output that one `line` reports, which `read` omits. */
  readToolResult?(line: string): string[];
}

export function listOutputStreams(
  { agent }: Step,
  { dir, command }: { dir: string; command?: string },
  redact: (text: string) => string,
): OutputStream[] {
  const adapter =
    command === undefined ? Object.entries(AGENTS).find(([name]) => name === agent?.name)?.[1] : undefined;
  // Colour codes and progress bar redraws are meaningless in a log.
  const splitLines = (text: string) => stripVTControlCharacters(redact(text)).split(/\r*\n|\r/);
  // Secrets are masked before formatting, which may truncate one, and after it, because JSON may have escaped one.
  const formatAgentOutput = (text: string) =>
    redact(adapter?.joinChunks?.(text) ?? text)
      .split('\n')
      .flatMap((line) => (adapter && formatOutputLine(adapter, line)) ?? [])
      .flatMap(splitLines);
  const readToolResult = (line: string) => {
    const text = adapter?.readToolResult?.(line)?.trimEnd();
    return text ? splitLines(text) : [];
  };
  const readTranscriptEntry = (line: string) => {
    const entry = adapter?.readTranscriptEntry?.(line);
    return entry && { ...entry, text: splitLines(entry.text).join('\n') };
  };
  const { stdout, stderr } = getProcessFiles(dir);
  return [
    {
      name: 'stdout',
      file: stdout,
      read: adapter ? formatAgentOutput : splitLines,
      joinChunks: adapter?.joinChunks,
      readTranscriptEntry: adapter?.readTranscriptEntry && readTranscriptEntry,
      readToolResult: adapter && readToolResult,
    },
    { name: 'stderr', file: stderr, read: splitLines },
  ];
}
