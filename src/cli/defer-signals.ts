import { constants } from 'node:os';
import { deferExitUntilDone } from './closed-pipe.ts';
import { printProgress } from './view/wrap.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const FORCE_AFTER_MS = 10_000;

/**
 * Runs `work` despite Ctrl-C or a closed pipe. In case `work` hangs, a signal `FORCE_AFTER_MS` after the first
 * does exit.
 */
export async function deferSignals<T>(message: string, work: () => Promise<T>): Promise<T> {
  let firstSignalAt: number | undefined;
  const handleSignal = (signal: NodeJS.Signals) => {
    // After SIGHUP the terminal is gone, and a write to it would end this process.
    if (firstSignalAt === undefined && signal !== 'SIGHUP') printProgress(message);
    firstSignalAt ??= performance.now();
    if (performance.now() - firstSignalAt > FORCE_AFTER_MS) process.exit(128 + constants.signals[signal]);
  };
  for (const signal of SIGNALS) process.on(signal, handleSignal);
  try {
    return await deferExitUntilDone(work());
  } finally {
    for (const signal of SIGNALS) process.off(signal, handleSignal);
  }
}
