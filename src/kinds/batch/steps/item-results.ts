import { isTaskFinished } from '../../../engine/selectors.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import type { StepContext } from '../../../runtime/steps/context.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { appendEntries, GRAVEYARD_FILE, LANDED_ITEMS_FILE, readQueueItem } from '../files.ts';
import { formatVote } from '../model/item.ts';
import { type ItemTask, isInGraveyard, listRecentItems } from '../model/state.ts';

/** Persists each item that has finished since the last call. The files outlive state compaction. */
export async function appendItemResults({ record, outcomeFields }: StepContext): Promise<void> {
  const unpersisted = listRecentItems(record.state).filter(
    (task) => isTaskFinished(task) && !task.item.isResultPersisted,
  );
  const getCommonFields = ({ item: { queue, round }, commit }: ItemTask) => ({ queue, round, commit });
  const landed = unpersisted
    .filter(({ next }) => next === 'done')
    .map((task) => ({ slug: task.id, output: readQueueItem(record, task).output, ...getCommonFields(task) }));
  const graveyardEntries = unpersisted.filter(isInGraveyard).map((task) => ({
    slug: task.id,
    stage: task.item.failedStage ?? 'cancelled',
    reason: truncateMiddle(formatGraveyardReason(record, task), 2000),
    listed: readQueueItem(record, task).listed,
    ...getCommonFields(task),
  }));
  await Promise.all([
    appendEntries(record, LANDED_ITEMS_FILE, landed),
    appendEntries(record, GRAVEYARD_FILE, graveyardEntries),
  ]);
  if (unpersisted.length > 0) outcomeFields.filed = unpersisted.map(({ id }) => id);
}

function formatGraveyardReason(record: RunRecord, { reason, panel, next }: ItemTask): string {
  if (next === 'cancelled') return reason?.note ?? 'A person cancelled it.';
  // Only a panel decision has no `reason.step`.
  if (reason?.step || !panel) return reason?.note ?? 'The agent gave no reason.';
  const voteSummaries = panel.votes.map((vote) => {
    const { findings = [], summary } = record.readReport(vote.step)?.verdict ?? {};
    const details = findings.join(' ') || summary;
    return formatVote(vote) + (details ? ` (${truncateMiddle(details, 600)})` : '');
  });
  return voteSummaries.join('; ');
}
