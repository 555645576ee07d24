import { listTasks } from '../../../engine/progress.ts';
import { computeRunStatus, computeTaskStatus, type TaskStatus } from '../../../engine/status.ts';
import { type Block, formatInline, formatSection } from '../../../lib/markdown.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import {
  renderControlsSection,
  renderPhaseTable,
  renderReasonSections,
  renderRunFields,
  renderSuggestedCommands,
  renderTaskList,
} from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';

const STATUSES_BY_URGENCY: TaskStatus[] = [
  ...(['blocked', 'executing', 'review_pending', 'merging'] as const),
  ...(['waiting', 'pending', 'done', 'set_aside', 'rejected', 'failed', 'cancelled'] as const),
];

export function renderLiveReport(context: ReportContext, leadBlocks: Block[]): string {
  const { record, state, spec, messages, now } = context;
  const tasks = listTasks(state);
  const groups = STATUSES_BY_URGENCY.map((status) => {
    const group = tasks.filter((task) => computeTaskStatus(state, task, now) === status);
    const title = messages.status[status].replace(/^./, (first) => first.toUpperCase());
    return group.length > 0 && `### ${title} (${group.length})\n\n${renderTaskList(context, group, 'reports')}`;
  });
  return renderPage(
    { id: spec.id, status: computeRunStatus(state), updated_at: formatIsoTime(now) },
    `${formatInline(spec.title)} · ${messages.title.live}`,
    renderRunFields(context),
    ...leadBlocks,
    ...renderReasonSections(context),
    formatSection(messages.heading.phases, renderPhaseTable(context, 'reports')),
    formatSection(messages.heading.tasks, ...groups),
    renderControlsSection(context, record.history.controls),
    formatSection(messages.heading.next, renderSuggestedCommands(context)),
  );
}
