import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { normalizeId } from '../../../lib/ids.ts';
import { listFilesAt } from '../../../platform/git/source.ts';
import type { Clone } from '../../../platform/git/types.ts';
import { createPathMatcher } from '../../../runtime/steps/review-input.ts';
import { readQueue } from '../config/queue.ts';
import { readRows } from '../config/rows.ts';
import { GRAVEYARD_FILE, LANDED_ITEMS_FILE } from '../files.ts';
import type { BatchSpec, Queue, QueueItem, RoundSelection } from '../model/spec.ts';
import { listLiteralParts } from '../model/template.ts';
import { selectByWeight } from '../model/weighted-selection.ts';

export interface QueueScan {
  census: RoundSelection['census'];
  pendingByQueue: { queue: Queue; items: QueueItem[] }[];
}

const LandedEntry = z.object({ queue: z.string(), slug: z.string() });

/** Compares the queues with the files in `commit`, and with the landed items and the graveyard in `recordDirectory`. */
export async function scanQueues(
  batch: BatchSpec,
  clone: Clone,
  commit: string,
  recordDirectory?: string,
): Promise<QueueScan> {
  const files = new Set(await listFilesAt(clone, commit, true));
  const landed = readLandedItems(recordDirectory);
  const graveyard = readGraveyard(recordDirectory);
  const existingOutputs = new Set<string>();
  let skipped = 0;

  const pendingByQueue = batch.queues.map((queue) => ({
    queue,
    items: readQueue(queue, batch).filter(({ slug, output, listed }) => {
      const exists = !queue.rewrite && files.has(output);
      if (exists) existingOutputs.add(output);
      if (landed.has(`${queue.name}/${slug}`)) return false;
      if (exists) skipped += 1;
      return !exists && listed > (graveyard.get(`${queue.name}/${slug}`) ?? graveyard.get(`/${slug}`) ?? 0);
    }),
  }));

  const patterns = batch.queues.flatMap(({ rewrite, output }) => (rewrite ? [] : createOutputPatterns(output)));
  const isExcepted = createPathMatcher(batch.targetExcept);
  const isOutput = (path: string) =>
    existingOutputs.has(path) || (patterns.some((pattern) => pattern.test(path)) && !isExcepted(path));
  // A rewrite adds no file, so a batch with only rewrite queues counts its landed items.
  const count = batch.queues.every(({ rewrite }) => rewrite) ? landed.size : [...files].filter(isOutput).length;
  return {
    pendingByQueue,
    census: { count, skipped, waiting: pendingByQueue.reduce((sum, { items }) => sum + items.length, 0) },
  };
}

/** Selects up to `count` items by share. Slugs and outputs are unique among them and `reservedItems`. */
export function selectItems(
  { pendingByQueue }: QueueScan,
  count: number,
  credits: RoundSelection['credits'],
  reservedItems: QueueItem[],
): QueueItem[] {
  const getItemKeys = ({ slug, output }: QueueItem) => [normalizeId(slug), `/${normalizeId(output)}`];
  const usedKeys = new Set(reservedItems.flatMap(getItemKeys));
  function* iterateUnusedItems(items: QueueItem[]) {
    for (const item of items) {
      if (getItemKeys(item).some((key) => usedKeys.has(key))) continue;
      for (const key of getItemKeys(item)) usedKeys.add(key);
      yield item;
    }
  }
  return selectByWeight(
    pendingByQueue.map(({ queue, items }) => ({ ...queue, items: iterateUnusedItems(items) })),
    count,
    credits,
  );
}

/** Returns no pattern if `template` consists only of fields, because it would match any file. */
function createOutputPatterns(template: string): RegExp[] {
  const parts = listLiteralParts(template).map((part) =>
    part.replace(/[^\w/]/g, (character) => `[${character.replace(/[\]^]/, '\\$&')}]`),
  );
  return /[^/]/.test(parts.join('')) ? [new RegExp(`^${parts.join('[^/]+')}$`)] : [];
}

function readLandedItems(recordDirectory: string | undefined): Set<string> {
  const file = recordDirectory && join(recordDirectory, LANDED_ITEMS_FILE);
  const lines = file && existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  return new Set(lines.map((line) => LandedEntry.parse(JSON.parse(line))).map(({ queue, slug }) => `${queue}/${slug}`));
}

/** Maps each item to its `listed` count when it last failed. Users edit the file, so only `slug` is required. */
function readGraveyard(recordDirectory: string | undefined): Map<string, number> {
  const file = recordDirectory && join(recordDirectory, GRAVEYARD_FILE);
  const rows = file && existsSync(file) ? readRows(file).rows : [];
  return new Map(
    rows.map(({ fields: { queue = '', slug, listed } }) => [`${queue}/${slug}`, Number(listed) || Infinity]),
  );
}
