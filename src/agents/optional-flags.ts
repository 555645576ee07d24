import type { Env } from '../platform/process/spawn.ts';
import { findProgram } from '../platform/sandbox/paths.ts';
import { probeCli } from './installation.ts';

/** Long enough for a machine under load, since a wrong result makes the call fail. */
const PROBE_TIMEOUT_MS = 30_000;

/** How to find out, without calling a model, whether a CLI accepts some flags. */
export interface FlagProbe {
  program: string;
  /** Follow the flags. */
  args: string[];
  isRejected(stderr: string, flags: string[]): boolean;
}

/** The keys of the flags that an installed CLI has accepted. A rejection is not cached, since an update may end it. */
const acceptedKeys = new Set<string>();

/**
 * Returns those of `options` that the installed CLI accepts, so that an older version runs without the others. Each
 * option is a flag with its values.
 */
export async function selectAcceptedOptions(probe: FlagProbe, options: string[][], env: Env): Promise<string[][]> {
  async function isAccepted(flags: string[]): Promise<boolean> {
    const key = JSON.stringify([findProgram(probe.program, env), flags]);
    if (acceptedKeys.has(key)) return true;
    const { stdout, stderr } = await probeCli(probe.program, [...flags, ...probe.args], env, PROBE_TIMEOUT_MS);
    if (probe.isRejected(stderr, flags)) return false;
    // A probe that printed nothing has timed out, and is repeated for the next call.
    if (stdout || stderr) acceptedKeys.add(key);
    return true;
  }
  if (await isAccepted(options.flat())) return options;
  const results = await Promise.all(options.map(isAccepted));
  return options.filter((_, index) => results[index]);
}
