import { runGitScript } from '../platform/git/git.ts';
import type { Env } from '../platform/process/spawn.ts';
import type { RunRecord } from './run-record.ts';

// `RunRecordWriter` is this repository's only writer, so any lock file is stale. An agent's results may include a file
// that git cannot add; the other files are still committed.
const COMMIT_SCRIPT = `
[ -d .git ] || git init --quiet --initial-branch=main --template=
rm -f .git/index.lock .git/HEAD.lock .git/refs/heads/main.lock
git -c core.excludesFile=/dev/null add --all --ignore-errors || true
events=$(cat events.jsonl - | git hash-object -w --stdin)
git update-index --add --cacheinfo "100644,$events,events.jsonl"
git commit --quiet --allow-empty --no-verify -m "$1"`;

/** Git streams files above this threshold into one pack, which is much cheaper than an fsync for each loose object. */
const SINGLE_PACK_CONFIG = { 'core.bigFileThreshold': '0' };
/** Fewer events change few files, and a pack for every commit would slow git down as packs accumulate. */
const MIN_PACK_EVENT_COUNT = 60;

interface CommitRequest {
  message: string;
  pendingLines: string;
  /** The number of events since the last commit. */
  eventCount: number;
}

/** Commits the run record as it will be once `pendingLines` has been appended to `events.jsonl`. */
export async function commitRecord(
  { paths, spec }: RunRecord,
  { message, pendingLines, eventCount }: CommitRequest,
): Promise<void> {
  await runGitScript(paths.record, COMMIT_SCRIPT, [message], {
    env: process.env as Env,
    author: spec.repos[0].author,
    config: eventCount >= MIN_PACK_EVENT_COUNT ? SINGLE_PACK_CONFIG : {},
    input: pendingLines,
  });
}
