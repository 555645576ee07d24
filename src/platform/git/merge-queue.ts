import { join } from 'node:path';
import * as z from 'zod';
import { readJsonIfExists, writeJson } from '../fs/json-file.ts';
import type { Conflict } from './conflicted-files.ts';
import { buildChain, type Candidate, type ChainEntry } from './merge-chain.ts';
import { rebaseChange } from './rebase.ts';
import { containsCommit, RESULT_REF, updateRefs } from './refs.ts';
import type { Clone } from './types.ts';

/** Whether the checks pass once `tasks` have landed. */
type Check = (commit: string, tasks: string[]) => Promise<boolean>;

interface Batch {
  key: string;
  tip: string;
  /** The time of the commits, in epoch milliseconds. */
  at: number;
  candidates: Candidate[];
  check?: Check;
  /** Returns a descendant of `conflict.commit` without the conflict, or undefined if `task` has to be returned. */
  resolveConflict?(conflict: Conflict, task: string): Promise<string | undefined>;
}

/** A candidate in neither list stays queued. */
const MergeResult = z.object({
  landed: z.array(z.object({ task: z.string(), commit: z.string(), resolvedPaths: z.array(z.string()).optional() })),
  returned: z.array(
    z.object({
      task: z.string(),
      base: z.string(),
      commit: z.string(),
      why: z.enum(['conflict', 'checks']),
      conflicts: z.array(z.string()),
    }),
  ),
});
type MergeResult = z.infer<typeof MergeResult>;

/** Lands the passing candidates of `batch` on its `tip`. Idempotent. Only one batch may run at a time in `clone`. */
export async function mergeBatch(clone: Clone, batch: Batch): Promise<MergeResult> {
  // Checks are not deterministic, so their result is persisted before any ref is updated.
  const file = join(clone.dir, 'codearmy', `${batch.key}.json`);
  const savedResult = readJsonIfExists(file, MergeResult);
  const merged = savedResult ?? (await computeMergeResult(clone, batch));
  if (batch.check && !savedResult) await writeJson(file, merged);
  await saveMergeRefs(clone, batch, merged);
  return merged;
}

async function computeMergeResult(clone: Clone, batch: Batch): Promise<MergeResult> {
  const { tip, at, candidates, check } = batch;
  const chain = await buildResolvedChain(clone, batch);
  const passingCount = check ? await countPassingEntries(chain, check) : chain.length;
  const landed = chain
    .slice(0, passingCount)
    .map(({ candidate, commit, resolution }) => ({ task: candidate.task, commit, resolvedPaths: resolution?.paths }));
  const base = landed.at(-1)?.commit ?? tip;
  const returned: MergeResult['returned'] = [];
  for (const candidate of candidates) {
    const hasFailedChecks = candidate === chain[passingCount]?.candidate;
    if (!hasFailedChecks && chain.some((entry) => entry.candidate === candidate)) continue;
    const resolvedCommit = hasFailedChecks ? chain[passingCount]?.resolution?.commit : undefined;
    const change = { ...candidate, commit: resolvedCommit ?? candidate.commit };
    // The conflict may have been with a candidate that did not land.
    const { commit, conflicted, conflicts } = await rebaseChange(clone, base, change, at);
    if (!hasFailedChecks && !conflicted) continue;
    returned.push({ task: candidate.task, base, commit, why: hasFailedChecks ? 'checks' : 'conflict', conflicts });
  }
  return { landed, returned };
}

/** The candidates that apply cleanly, followed by those whose conflict `resolveConflict` resolves. */
async function buildResolvedChain(
  clone: Clone,
  { tip, at, candidates, resolveConflict }: Batch,
): Promise<ChainEntry[]> {
  const chain = await buildChain(clone, tip, candidates, at);
  if (!resolveConflict) return chain;
  for (const candidate of candidates.filter((queued) => !chain.some((entry) => entry.candidate === queued))) {
    const ours = chain.at(-1)?.commit ?? tip;
    const { commit: conflicted, conflicts: paths } = await rebaseChange(clone, ours, candidate, at);
    const commit = await resolveConflict({ ours, theirs: candidate.commit, commit: conflicted, paths }, candidate.task);
    if (!commit) continue;
    const [entry] = await buildChain(clone, ours, [{ ...candidate, commit }], at);
    if (entry) chain.push({ ...entry, candidate, resolution: { commit, paths } });
  }
  return chain;
}

/** Bisects `chain` for the number of leading entries that pass `check`. The next entry, if any, failed. */
async function countPassingEntries(chain: ChainEntry[], check: Check): Promise<number> {
  const checkPrefix = (count: number) => {
    const { commit } = chain[count - 1] as ChainEntry;
    const tasks = chain.slice(0, count).map(({ candidate }) => candidate.task);
    return check(commit, tasks);
  };
  if (chain.length === 0 || (await checkPrefix(chain.length))) return chain.length;
  let good = 0;
  let bad = chain.length;
  while (bad - good > 1) {
    const middle = Math.floor((good + bad) / 2);
    if (await checkPrefix(middle)) good = middle;
    else bad = middle;
  }
  return good;
}

async function saveMergeRefs(
  clone: Clone,
  { key, tip, candidates }: Batch,
  { landed, returned }: MergeResult,
): Promise<void> {
  const refs = Object.fromEntries(landed.map(({ task, commit }) => [`refs/codearmy/landed/${task}`, commit]));
  for (const candidate of candidates) {
    const rebased = returned.find(({ task }) => task === candidate.task);
    if (!rebased) continue;
    refs[`refs/codearmy/returned/${key}/${candidate.task}`] = rebased.commit;
    refs[`refs/codearmy/original/${key}/${candidate.task}`] = candidate.commit;
  }
  const result = landed.at(-1)?.commit ?? tip;
  await updateRefs(clone, { ...refs, [RESULT_REF]: result }, { [RESULT_REF]: tip }).catch(async () => {
    // This is a retry, which must not revert what later batches landed.
    const hasLanded = await containsCommit(clone, RESULT_REF, result);
    await updateRefs(clone, hasLanded ? refs : { ...refs, [RESULT_REF]: result });
  });
}
