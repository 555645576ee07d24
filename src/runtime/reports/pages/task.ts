import { formatTaskStatusReason } from '../../../engine/explain.ts';
import { findTask } from '../../../engine/selectors.ts';
import { computeTaskStatus } from '../../../engine/status.ts';
import type { Task } from '../../../engine/task.ts';
import { formatTaskArgument } from '../../../engine/task-argument.ts';
import { formatBulletList, formatCodeSpan, formatInline, formatProse, formatSection } from '../../../lib/markdown.ts';
import {
  renderCommandBlock,
  renderControlsSection,
  renderFieldList,
  renderProseList,
  renderReviewLinks,
  renderTaskLink,
} from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';
import { formatPageLink, getTaskDirectory } from '../layout.ts';
import { findLandedCommit, listTaskSteps } from '../selectors.ts';

export function renderTaskPage(context: ReportContext, task: Task): string {
  const { record, state, messages, language, now } = context;
  const { heading, label } = messages;
  const { goal, acceptance, files, artifacts, depends_on, verify, estimate_minutes } = record.getPlanTask(task);
  const { id, title, phase, repo, kind } = task;
  const status = computeTaskStatus(state, task, now);
  const dependencies = depends_on.flatMap((dependency) => findTask(state, dependency) ?? []);
  return renderPage(
    { id, title, status, phase, repo, kind, depends_on, estimate_minutes, commit: findLandedCommit(task) },
    formatInline(`${formatTaskArgument(id)} ${title}`),
    renderFieldList(context, [
      [label.status, messages.status[status]],
      [label.reason, formatInline(formatTaskStatusReason(state, task, language, now) ?? '')],
      [
        label.dependsOn,
        dependencies.map((dependency) => renderTaskLink(dependency, getTaskDirectory(task))).join(', '),
      ],
      [
        messages.title.progress,
        listTaskSteps(record, task).length > 0 && formatPageLink('progress.md', '', 'progress.md'),
      ],
    ]),
    formatSection(heading.goal, formatProse(goal)),
    formatSection(heading.acceptance, renderProseList(acceptance)),
    formatSection(heading.files, formatBulletList(files.map(formatCodeSpan))),
    formatSection(heading.artifacts, formatBulletList(artifacts.map(formatCodeSpan))),
    formatSection(heading.checks, renderCommandBlock(verify)),
    formatSection(
      heading.reviews,
      formatBulletList(renderReviewLinks(context, record.history.getTaskSteps(id), 'review', '')),
    ),
    renderControlsSection(
      context,
      record.history.controls.filter(({ control }) => findTask(record.state, control.task) === task),
    ),
  );
}
