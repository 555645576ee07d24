import { statSync } from 'node:fs';
import type { RunningStep } from '../../engine/state.ts';
import { toSingleLine } from '../../lib/text.ts';
import { readFileTail } from '../../platform/fs/files.ts';
import { listStepProcesses } from '../../platform/process/step-files.ts';
import { listOutputStreams, type OutputStream } from '../../store/output-formatter.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';

const TAIL_BYTES = 32 * 1024;

/** The last line that a step printed, and the time of its last output. */
export interface StepActivity {
  text: string;
  at: number;
}

/** Reads only the end of a step's output, and only when that has changed. */
export function createActivityReader({ paths, state }: RunRecord): (runningStep: RunningStep) => StepActivity {
  const cache = new WeakMap<RunningStep, StepActivity & { dir: string; bytes: number }>();
  // `resume` can bring new secrets.
  let redactor = { controls: -1, redact: (text: string) => text };
  return (runningStep) => {
    const controls = state.controls.length;
    if (redactor.controls !== controls) redactor = { controls, redact: loadSecrets(paths).redact };
    const { redact } = redactor;
    const { step, startedAt } = runningStep;
    const latestProcess = listStepProcesses(paths, step.key).at(-1);
    if (!latestProcess) return { text: '', at: startedAt };
    const outputs = listOutputStreams(step, latestProcess, redact).map((stream) => {
      const { size = 0, mtimeMs = 0 } = statSync(stream.file, { throwIfNoEntry: false }) ?? {};
      return { stream, size, mtimeMs };
    });
    const bytes = outputs.reduce((sum, { size }) => sum + size, 0);
    const cached = cache.get(runningStep)?.dir === latestProcess.dir ? cache.get(runningStep) : undefined;
    if (cached?.bytes === bytes) return cached;

    // An agent's stderr is mostly warnings, while a check may report on either.
    if (latestProcess.command !== undefined) outputs.sort((a, b) => b.mtimeMs - a.mtimeMs);
    const lastOutput = outputs.map(({ stream }) => readLastLine(stream)).find(Boolean);
    // The only commands of an agent step are its worktree's setup commands.
    const command = step.agent && latestProcess.command ? `setup: ${latestProcess.command}` : latestProcess.command;
    const text = lastOutput ? [command, lastOutput].filter(Boolean).join(' › ') : (cached?.text ?? command ?? '');
    const at = Math.max(startedAt, ...outputs.map(({ mtimeMs }) => mtimeMs));
    const activity = { text: toSingleLine(redact(text)), at, dir: latestProcess.dir, bytes };
    cache.set(runningStep, activity);
    return activity;
  };
}

function readLastLine({ file, read }: OutputStream): string | undefined {
  const tail = readFileTail(file, TAIL_BYTES);
  // Only whole lines: part of one may hold part of a secret, which would not be recognised.
  const start = tail.length === TAIL_BYTES ? tail.indexOf('\n') + 1 : 0;
  return read(tail.toString('utf8', start, tail.lastIndexOf('\n') + 1)).findLast((line) => line.trim() !== '');
}
