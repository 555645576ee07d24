interface WeightedSource<T> {
  name: string;
  share: number;
  items: Iterator<T>;
}

/**
 * Selects up to `count` items by weighted round-robin. `credits` persists each queue's deficit across rounds, and is
 * mutated. An empty queue accrues no credit, so it does not starve the others after a refill.
 */
export function selectByWeight<T>(sources: WeightedSource<T>[], count: number, credits: Record<string, number>): T[] {
  const getCredit = ({ name }: WeightedSource<T>) => (Object.hasOwn(credits, name) ? (credits[name] as number) : 0);
  const selected: T[] = [];
  let activeSources = sources;
  while (selected.length < count && activeSources.length > 0) {
    const totalShare = activeSources.reduce((sum, { share }) => sum + share, 0);
    const getPriority = (source: WeightedSource<T>) => getCredit(source) + source.share / totalShare;
    const next = activeSources.reduce((best, source) =>
      getPriority(source) > getPriority(best) + 1e-9 ? source : best,
    );
    const { done, value } = next.items.next();
    if (done) {
      activeSources = activeSources.filter((source) => source !== next);
      continue;
    }
    for (const source of activeSources) credits[source.name] = getPriority(source) - (source === next ? 1 : 0);
    selected.push(value);
  }
  return selected;
}
