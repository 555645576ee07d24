import { getTask } from '../../../engine/selectors.ts';
import type { Phase } from '../../../engine/state.ts';
import { formatPromptBullets, formatSection, paragraphs, truncateItems } from '../../../runtime/prompts/layout.ts';
import { formatTaskDeliverables } from '../../../runtime/prompts/task.ts';
import type { RunRecord } from '../../../store/run-record.ts';

const MAX_LISTED_TASKS = 150;

/** Lists the landed and cancelled tasks of `phases`, for the planner and the gate reviewers. */
export function formatCompletedWork(record: RunRecord, phases: Phase[]): string {
  const tasks = phases.flatMap((phase) => phase.tasks).map((id) => getTask(record.state, id));
  const overflowHint = `see ${record.paths.record}/plan.md`;
  const done = tasks.filter((task) => task.next === 'done' && task.kind !== 'base');
  const delivered = done.map((task, i) => (i < MAX_LISTED_TASKS ? formatTaskDeliverables(record, task, 600) : ''));
  const cancelled = tasks
    .filter((task) => task.next === 'cancelled' && task.reason?.code !== 'replanned')
    .map(
      ({ id, title, reason }) =>
        `${id}: ${title} (${reason?.code === 'dependency' ? `it needed ${reason.note}` : (reason?.note ?? 'no reason given')})`,
    );
  return paragraphs(
    formatSection(
      'Tasks that have landed',
      formatPromptBullets(truncateItems(delivered, MAX_LISTED_TASKS, overflowHint)),
    ),
    formatSection(
      'Tasks that the person cancelled',
      cancelled.length > 0 && 'Their work was dropped on purpose and is not in the result.',
      formatPromptBullets(truncateItems(cancelled, MAX_LISTED_TASKS, overflowHint)),
    ),
  );
}

export function formatRemainingTasks(record: RunRecord): string {
  const phases = record.state.phases.filter((phase) => !phase.finished);
  const tasks = phases.flatMap((phase) =>
    phase.tasks.map((id) => `${phase.id} / ${id}: ${getTask(record.state, id).title}`),
  );
  return formatPromptBullets(truncateItems(tasks, MAX_LISTED_TASKS, `see ${record.paths.record}/plan.md`));
}
