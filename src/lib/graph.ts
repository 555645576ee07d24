/** Returns `roots`, then every node that is reachable from them. */
export function listReachable<Node>(roots: Node[], listNeighbors: (node: Node) => Node[]): Node[] {
  const nodes = new Set(roots);
  for (const node of nodes) for (const neighbor of listNeighbors(node)) nodes.add(neighbor);
  return [...nodes];
}

/**
 * Groups the acyclic `items` by the length of their longest chain of dependencies, so the flattened result is in
 * topological order. A dependency outside `items` is ignored.
 */
export function listDependencyLevels<Item extends { id: string }>(
  items: Item[],
  listDependencyIds: (item: Item) => string[],
): Item[][] {
  type Node = { item: Item; pendingCount: number; dependents: Node[] };
  const nodes = new Map(items.map((item): [string, Node] => [item.id, { item, pendingCount: 0, dependents: [] }]));
  for (const node of nodes.values()) {
    const dependencies = listDependencyIds(node.item).flatMap((id) => nodes.get(id) ?? []);
    node.pendingCount = dependencies.length;
    for (const dependency of dependencies) dependency.dependents.push(node);
  }
  const levels: Item[][] = [];
  let level = [...nodes.values()].filter(({ pendingCount }) => pendingCount === 0);
  while (level.length > 0) {
    levels.push(level.map(({ item }) => item));
    level = level.flatMap(({ dependents }) => dependents).filter((node) => --node.pendingCount === 0);
  }
  return levels;
}
