import type { Plan } from '../../engine/plan.ts';
import { formatCodeBlock } from '../../lib/markdown.ts';
import { formatTruncatedList, toSingleLine, truncateText } from '../../lib/text.ts';
import type { MessageCatalog } from './messages/en.ts';

/** A larger graph is unreadable, and approaches Mermaid's own limits. */
const MAX_NODE_COUNT = 100;
const MAX_EDGE_COUNT = 300;

/** Renders `phases` as a Mermaid flowchart. Node names are generated, so no id can collide with a keyword. */
export function renderTaskGraph(phases: Plan['phases'], messages: MessageCatalog): string {
  const tasks = phases.flatMap((phase) => phase.tasks);
  const edges = tasks.reduce((sum, task) => sum + task.depends_on.length, 0);
  const isWithinLimits = tasks.length + phases.length <= MAX_NODE_COUNT && edges <= MAX_EDGE_COUNT;
  const lines = isWithinLimits ? renderTaskNodes(phases) : renderPhaseNodes(phases, messages);
  const graph = formatCodeBlock(['flowchart LR', ...lines].join('\n  '), 'mermaid');
  return isWithinLimits ? graph : `${messages.phasesOnly}\n\n${graph}`;
}

function renderTaskNodes(phases: Plan['phases']): string[] {
  const subgraphs = phases.flatMap(({ id, title, tasks }, phaseIndex) => {
    const nodes = new Map(tasks.map((task, taskIndex) => [task.id, `p${phaseIndex}t${taskIndex}`]));
    // A dependency on an earlier phase is already drawn, by the arrow between the phases.
    const edges = tasks.flatMap((task) =>
      task.depends_on
        .filter((dependency) => nodes.has(dependency))
        .map((dependency) => `  ${nodes.get(dependency)} --> ${nodes.get(task.id)}`),
    );
    return [
      `subgraph p${phaseIndex}[${formatNodeLabel(id, title)}]`,
      '  direction TB',
      ...tasks.map((task) => `  ${nodes.get(task.id)}[${formatNodeLabel(task.id, task.title)}]`),
      ...edges,
      'end',
    ];
  });
  return [...subgraphs, ...renderPhaseEdges(phases.length)];
}

function renderPhaseNodes(phases: Plan['phases'], messages: MessageCatalog): string[] {
  const labels = formatTruncatedList(
    phases,
    MAX_NODE_COUNT,
    ({ id, title, tasks }) => formatNodeLabel(id, title, `(${messages.taskCount(tasks.length)})`),
    (count) => formatNodeLabel(messages.more(count)),
  );
  return [...labels.map((text, phaseIndex) => `p${phaseIndex}[${text}]`), ...renderPhaseEdges(labels.length)];
}

const renderPhaseEdges = (count: number): string[] =>
  Array.from({ length: count - 1 }, (_, phaseIndex) => `p${phaseIndex} ==> p${phaseIndex + 1}`);

/** Mermaid parses `direction TB` even inside quotes, so that space is escaped too. */
function formatNodeLabel(...parts: string[]): string {
  const text = parts.map((part) => truncateText(toSingleLine(part), 48)).join(' ');
  return `"${text.replace(/[^\w .,()/\P{ASCII}-]|_|(?<=direction) /gu, (character) => `#${character.charCodeAt(0)};`)}"`;
}
