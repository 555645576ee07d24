import type { PhaseProgress } from '../../../engine/progress.ts';
import { listVisibleTasks } from '../../../engine/status.ts';
import { formatInline, formatProse, formatSection } from '../../../lib/markdown.ts';
import { renderTaskTable } from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';
import { getPhaseDirectory } from '../layout.ts';
import { getPhaseGoal } from './plan.ts';

export function renderPhasePage(
  context: ReportContext,
  { phase, status, total, done, blocked }: PhaseProgress,
): string {
  const { heading } = context.messages;
  const { id, title } = phase;
  return renderPage(
    { id, title, status, total, done, blocked },
    formatInline(`${id} ${title}`),
    formatSection(heading.goal, formatProse(getPhaseGoal(context, phase))),
    formatSection(
      heading.tasks,
      renderTaskTable(context, listVisibleTasks(context.state, phase), getPhaseDirectory(id)),
    ),
  );
}
