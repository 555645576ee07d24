import { formatOmission } from '../../engine/explain.ts';
import { STATUS_MESSAGES } from '../../engine/explain-messages.ts';
import type { TaskFinding } from '../../engine/inspection.ts';
import { listLandedFindings } from '../../engine/reducers/approval.ts';
import type { Task } from '../../engine/task.ts';
import { formatBulletList, formatCodeSpan, formatInline, formatSection } from '../../lib/markdown.ts';
import type { ReportContext } from './context.ts';

/** Every finding that has landed, with who approved it. */
export function renderFindingsSection({ state, messages, language }: ReportContext): string {
  const formatItem = ({ task, kind, path, detail, approver }: TaskFinding) =>
    [
      formatInline(task),
      `${STATUS_MESSAGES[language].finding[kind]} ${formatCodeSpan(path)}`,
      detail && formatCodeSpan(detail),
      approver && messages.approvedBy(formatInline(approver.name)),
    ]
      .filter(Boolean)
      .join(' · ');
  return formatSection(messages.weakenedTests, formatBulletList(listLandedFindings(state).map(formatItem)));
}

/** One line of Markdown for each path that was left out of the change of one of `tasks`. */
export const listOmissions = ({ messages, language }: ReportContext, tasks: Task[]): string[] =>
  tasks.flatMap(({ id, inspection }) =>
    (inspection?.omitted ?? []).map((omission) =>
      messages.omitted(formatInline(id), formatInline(formatOmission(omission, language))),
    ),
  );
