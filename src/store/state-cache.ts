import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunState } from '../engine/state.ts';
import type { RunPaths } from '../platform/home/paths.ts';

/** The build sets it to a digest of the source, because another build's reducers could derive a different state. */
declare const SOURCE_DIGEST: string | undefined;
export const BUILD_DIGEST = typeof SOURCE_DIGEST === 'undefined' ? 'unbuilt' : SOURCE_DIGEST;

/** The state derived from the first `bytes` of the events. It saves `status` a replay; recovery never reads it. */
export interface CachedState {
  bytes: number;
  state: RunState;
}

const getCacheFile = (paths: RunPaths): string => join(paths.runtime, 'state.json');

export function readCachedState(paths: RunPaths): CachedState | undefined {
  try {
    const cached = JSON.parse(readFileSync(getCacheFile(paths), 'utf8'));
    return cached.version === BUILD_DIGEST && cached.bytes <= statSync(paths.events).size ? cached : undefined;
  } catch {
    return undefined;
  }
}

export function cacheState(paths: RunPaths, cached: CachedState): void {
  if (!existsSync(paths.runtime)) return;
  try {
    rmSync(getCacheFile(paths), { force: true });
    writeFileSync(getCacheFile(paths), JSON.stringify({ version: BUILD_DIGEST, ...cached }));
  } catch {
    // Readers tolerate a missing or torn cache.
  }
}
