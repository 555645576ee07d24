import type { PreparedRun } from '../../../runtime/launch/prepared-run.ts';
import { STOP_MESSAGES } from '../model/messages.ts';
import type { BatchSpec } from '../model/spec.ts';
import { isBelowMinQueue } from '../model/stop-conditions.ts';
import { renderTemplate } from '../model/template.ts';
import { type QueueScan, selectItems } from '../steps/queue-scan.ts';

/** Previews the next round's items and its first rendered prompt. */
export function buildBatchPreview(
  batch: BatchSpec,
  scan: QueueScan,
): Pick<PreparedRun, 'formatPreview' | 'previewJson'> {
  const { census, pendingByQueue } = scan;
  const { size, target = Infinity, refill } = batch;
  const stop = census.count >= target ? 'target' : isBelowMinQueue(batch, census) && refill.length === 0 && 'queues';
  const items = stop ? [] : selectItems(scan, Math.min(size, target - census.count), {}, []);
  const prompts = items.slice(0, 1).map(({ queue, fields, output }) => {
    const [stage] = batch.queues.find(({ name }) => name === queue)?.stages ?? [];
    return renderTemplate(stage?.prompt ?? '', { ...fields, queue, output, round: '1' });
  });
  return {
    formatPreview: () => [
      ['To do', ...pendingByQueue.map(({ queue, items }) => `${queue.name}: ${items.length}`)],
      ['Skipped', census.skipped > 0 ? `${census.skipped}, as their output exists` : ''],
      ['Count', `${census.count}`],
      ['Stops', stop ? STOP_MESSAGES.en[stop](batch, census) : ''],
      ['Round', ...items.map(({ slug, queue, output }) => `${slug} (${queue}) → ${output}`)],
      ['Prompt', ...prompts],
    ],
    previewJson: { ...census, round: items },
  };
}
