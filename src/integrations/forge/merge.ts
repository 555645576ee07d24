import { getErrorMessage } from '../../lib/errors.ts';
import { watchSyncAttempts } from '../../store/forge/pending.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { isPermanentForgeError } from './errors.ts';
import type { MergeResult } from './forge.ts';
import { openRunForge } from './open.ts';
import { describeMissingPermission, resolveTargetBranch } from './project.ts';

const SYNC_TIMEOUT_MS = 120_000;

/** Waits for a sync, then merges the merge request `key` if its head is `commit`. Idempotent. */
export async function mergeOnForge(record: RunRecord, key: string, commit: string): Promise<MergeResult> {
  const deadline = Date.now() + SYNC_TIMEOUT_MS;
  for await (const { mergeRequests, problem } of watchSyncAttempts(record, () => Date.now() > deadline)) {
    if (problem) return { result: problem.isPermanent ? 'refused' : 'wait', note: problem.note };
    const number = mergeRequests[key]?.number;
    try {
      const forge = await openRunForge(record);
      if (!forge || !number) return { result: 'refused', note: `${key} has no merge request.` };
      const branch = await resolveTargetBranch(forge, record.spec);
      const mergeResult = await forge.merge(number, commit, branch);
      if (mergeResult.result !== 'refused') return mergeResult;
      // A forge's own error may not name the cause: GitLab answers 401.
      const permissionError = await describeMissingPermission(forge, { action: 'merge', branch });
      return permissionError ? { result: 'refused', note: `${permissionError} ${mergeResult.note}` } : mergeResult;
    } catch (error) {
      return { result: isPermanentForgeError(error) ? 'refused' : 'wait', note: getErrorMessage(error) };
    }
  }
  return { result: 'wait', note: 'The merge request is not up to date yet.' };
}
