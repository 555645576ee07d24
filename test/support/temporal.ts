import { ensureTemporal } from '../../src/platform/temporal/binary.ts';

let binary: Promise<string> | undefined;

/** The Temporal CLI, installed if necessary. Add its directory to the PATH of a process that has a scratch HOME. */
export function getTemporalBinary(): Promise<string> {
  binary ??= ensureTemporal(console.error);
  return binary;
}
