import { type Edge, Graph, layout } from '@dagrejs/dagre';
import { useMemo, useState } from 'react';
import type { TaskSummary } from '../../api/client.ts';
import { TaskNode } from './task-node.tsx';

const NODE_SIZE = { width: 216, height: 80 };

type Point = { x: number; y: number };
type Dependencies = [task: string, needs: string[]][];

/** Hovering or focusing a task highlights all that it depends on, and all that depends on it. */
export default function TaskGraph({ runId, tasks }: { runId: string; tasks: TaskSummary[] }) {
  const [focusedId, setFocusedId] = useState<string>();
  // The tasks' states change with most events, but the layout depends only on this.
  const structure = JSON.stringify(tasks.map(({ id, needs }) => [id, needs]));
  const graph = useMemo(() => layOutGraph(JSON.parse(structure)), [structure]);
  const chain = focusedId !== undefined && graph.hasNode(focusedId) ? findChain(graph, focusedId) : undefined;
  const isDimmed = (...ids: string[]) => chain && !ids.every((id) => chain.has(id));
  const { width, height } = graph.graph();
  return (
    <div className="task-graph">
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          {graph.edges().map(({ v, w }: Edge) => (
            <path key={`${v} ${w}`} d={drawEdge(graph, v, w)} data-dimmed={isDimmed(v, w)} />
          ))}
        </svg>
        {tasks.map((task) => {
          const { x, y } = graph.node(task.id);
          return (
            <TaskNode
              key={task.id}
              runId={runId}
              task={task}
              style={{ ...NODE_SIZE, left: x - NODE_SIZE.width / 2, top: y - NODE_SIZE.height / 2 }}
              data-dimmed={isDimmed(task.id)}
              onMouseEnter={() => setFocusedId(task.id)}
              onFocus={() => setFocusedId(task.id)}
              onMouseLeave={() => setFocusedId(undefined)}
              onBlur={() => setFocusedId(undefined)}
            />
          );
        })}
      </div>
    </div>
  );
}

function layOutGraph(dependencies: Dependencies): Graph {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 56, marginx: 20, marginy: 20 });
  for (const [id] of dependencies) graph.setNode(id, { ...NODE_SIZE });
  for (const [id, needs] of dependencies)
    for (const need of needs) if (graph.hasNode(need)) graph.setEdge(need, id, {});
  layout(graph);
  return graph;
}

/** A set's iterator also visits the elements that are added meanwhile. */
function findChain(graph: Graph, id: string): Set<string> {
  const [ancestors, descendants] = [new Set([id]), new Set([id])];
  for (const node of ancestors) for (const parent of graph.predecessors(node) ?? []) ancestors.add(parent);
  for (const node of descendants) for (const child of graph.successors(node) ?? []) descendants.add(child);
  return new Set([...ancestors, ...descendants]);
}

/** Joins the sides of two nodes with curves. Every second point of the layout is in a column that the edge crosses. */
function drawEdge(graph: Graph, from: string, to: string): string {
  const crossings = (graph.edge(from, to).points as Point[]).slice(1, -1).filter((_, index) => index % 2 === 1);
  const [start, ...points]: [Point, ...Point[]] = [graph.node(from), ...crossings, graph.node(to)];
  const offset = NODE_SIZE.width / 2;
  const curves = points.map(({ x, y }, index) => {
    const previous = points[index - 1] ?? start;
    const middleX = (previous.x + x) / 2;
    return `H ${previous.x + offset} C ${middleX} ${previous.y} ${middleX} ${y} ${x - offset} ${y}`;
  });
  return `M ${start.x + offset} ${start.y} ${curves.join(' ')}`;
}
