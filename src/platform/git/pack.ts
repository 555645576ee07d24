import { SingleFlight } from '../../lib/single-flight.ts';
import { createErrorHandler } from '../process/logger.ts';
import { runGitScript } from './git.ts';
import { unlockRefs } from './refs.ts';
import type { Clone } from './types.ts';

// A geometric repack drops no object, and rewrites each one only a logarithmic number of times.
const REPACK_SCRIPT = `
set -- $(git count-objects)
[ "$1" -gt 2000 ] || exit 0
git repack -d -q --geometric=2 --no-write-bitmap-index
git pack-refs --all`;

const CALLS_PER_CHECK = 100;
const callCounts = new Map<string, number>();
const pendingRepacks = new SingleFlight<unknown>();

/** Calls `repackIfNeeded` once in `CALLS_PER_CHECK` calls, because even counting the objects spawns a process. */
export async function repackPeriodically(clone: Clone): Promise<void> {
  const count = (callCounts.get(clone.dir) ?? 0) + 1;
  callCounts.set(clone.dir, count);
  if (count % CALLS_PER_CHECK === 0) await repackIfNeeded(clone);
}

/** Each commit stores complete tree objects, so an unpacked clone grows quadratically with the length of the run. */
export async function repackIfNeeded(clone: Clone): Promise<void> {
  await pendingRepacks.run(clone.dir, () => {
    unlockRefs(clone, ['packed-refs']);
    return runGitScript(clone.dir, REPACK_SCRIPT, [], clone).catch(
      createErrorHandler('Cannot repack the clone', { directory: clone.dir }),
    );
  });
}
