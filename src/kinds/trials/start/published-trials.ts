import { getTask } from '../../../engine/selectors.ts';
import { compareRef, listUnpublishedHeads } from '../../../platform/git/publish.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { getRunClone } from '../../../store/clone.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { listTrialHeads } from '../reports/selectors.ts';

/** Lists the trials whose latest commit is on their branch in the user's repository, not only in the clone. */
export async function listPublishedTrialIds(record: RunRecord, env: Env): Promise<string[]> {
  const { spec, state } = record;
  const clone = getRunClone(record, spec.repos[0].name, env);
  const heads = listTrialHeads(record, ({ id }) =>
    getTask(state, id).next === 'done' ? undefined : getTask(state, id).commit,
  );
  const publishedIds = new Set(heads.map(({ id }) => id));
  for (const { id, ref, commit } of await listUnpublishedHeads(clone, heads))
    if ((await compareRef(clone, ref, commit)) !== 'contains') publishedIds.delete(id);
  return [...publishedIds];
}
