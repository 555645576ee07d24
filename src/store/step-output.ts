import { createReadStream } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import type { Step } from '../engine/steps.ts';
import { getFileSize, readTextIfExists } from '../platform/fs/files.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { getProcessFiles, listStepProcesses } from '../platform/process/step-files.ts';
import { listOutputStreams, type OutputStream } from './output-formatter.ts';
import { loadSecrets } from './secrets.ts';

/** A longer line is emitted in chunks, so that memory use is bounded. */
const MAX_LINE_LENGTH = 1 << 20;
/** The end of a chunk is retained, in case a secret starts there. */
const RETAINED_TAIL_LENGTH = 8192;

export interface OutputChunk {
  stream: OutputStream['name'] | 'command' | 'prompt' | 'tool_result';
  lines: string[];
}

/** The parts of an agent's call that are omitted unless requested. */
interface OutputOptions {
  prompts?: boolean;
  toolResults?: boolean;
}

/** Tails the output of all processes of `step`. Each call yields what was appended since the previous call. */
export function followOutput(
  paths: RunPaths,
  step: Step,
  options: OutputOptions = {},
): (isFinished: boolean) => AsyncGenerator<OutputChunk> {
  const { redact } = loadSecrets(paths);
  const readers = new Map<string, ReturnType<typeof followStream>[]>();
  return async function* (isFinished) {
    const processes = listStepProcesses(paths, step.key);
    for (const stepProcess of processes) {
      if (!readers.has(stepProcess.dir)) {
        const streams = listOutputStreams(step, stepProcess, redact);
        readers.set(
          stepProcess.dir,
          streams.map((stream) => followStream(stream, redact, options)),
        );
        if (stepProcess.command !== undefined)
          yield { stream: 'command', lines: redact(stepProcess.command).trimEnd().split('\n') };
        else if (options.prompts) {
          const prompt = readTextIfExists(getProcessFiles(stepProcess.dir).stdin);
          if (prompt) yield { stream: 'prompt', lines: redact(prompt).trimEnd().split('\n') };
        }
      }
      for (const read of readers.get(stepProcess.dir) ?? [])
        yield* read(isFinished || stepProcess !== processes.at(-1));
    }
  };
}

function followStream(stream: OutputStream, redact: (text: string) => string, { toolResults }: OutputOptions) {
  const { name, file, read, joinChunks, readToolResult } = stream;
  const readChunks = (text: string): OutputChunk[] =>
    toolResults && readToolResult
      ? (joinChunks?.(text) ?? text).split('\n').flatMap((line): OutputChunk[] => [
          { stream: name, lines: read(line) },
          { stream: 'tool_result', lines: readToolResult(line) },
        ])
      : [{ stream: name, lines: read(text) }];
  const decoder = new StringDecoder();
  let start = 0;
  let rest = '';
  return async function* (isFinished: boolean): AsyncGenerator<OutputChunk> {
    const size = getFileSize(file);
    for await (const chunk of size > start ? createReadStream(file, { start, end: size - 1 }) : []) {
      start += chunk.length;
      rest += decoder.write(chunk);
      const end = rest.lastIndexOf('\n');
      if (end >= 0) {
        yield* readChunks(rest.slice(0, end).replace(/\r$/, ''));
        rest = rest.slice(end + 1);
      } else if (rest.length > MAX_LINE_LENGTH) {
        const maskedText = redact(rest);
        yield { stream: name, lines: read(maskedText.slice(0, -RETAINED_TAIL_LENGTH)) };
        rest = maskedText.slice(-RETAINED_TAIL_LENGTH);
      }
    }
    if (!isFinished || rest === '') return;
    yield* readChunks(rest);
    rest = '';
  };
}
