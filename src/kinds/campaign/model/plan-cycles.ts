const MAX_LISTED_IDS = 8;

/** Yields each cycle's ids, with the first repeated last. Iterative, because a chain may be 10,000 tasks deep. */
export function* findCycles(dependencies: Map<string, string[]>): Generator<string[]> {
  const finished = new Set<string>();
  const depths = new Map<string, number>();
  const stack: { id: string; next: number }[] = [];
  const pushNode = (id: string) => depths.set(id, stack.push({ id, next: 0 }) - 1);

  for (const root of dependencies.keys()) {
    if (!finished.has(root)) pushNode(root);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const id = dependencies.get(top.id)?.[top.next++];
      if (id === undefined) {
        finished.add(top.id);
        stack.pop();
      } else if (!finished.has(id)) {
        const depth = depths.get(id);
        if (depth === undefined) pushNode(id);
        else yield truncateCycle([...stack.slice(depth).map((step) => step.id), id]);
      }
    }
  }
}

const truncateCycle = (ids: string[]) =>
  ids.length <= MAX_LISTED_IDS + 3
    ? ids
    : [...ids.slice(0, MAX_LISTED_IDS), `(${ids.length - MAX_LISTED_IDS - 2} more)`, ...ids.slice(-2)];
