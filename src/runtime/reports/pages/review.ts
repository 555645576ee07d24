import type { StepRecord } from '../../../engine/history.ts';
import { formatBulletList, formatInline, formatProse, formatSection } from '../../../lib/markdown.ts';
import { formatDisputes, formatReviewFindings } from '../../../lib/review-text.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import { getVerdict, renderProseList } from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';
import { getPageName, getReviewPath, type ReviewKind } from '../layout.ts';
import { findStepModel } from '../selectors.ts';

/** Renders one review of a plan, a task, a milestone or the final result. */
export function renderReviewPage(
  { record, messages, language }: ReportContext,
  kind: ReviewKind,
  index: number,
  pastStep: StepRecord,
): string {
  const { step, outcome, startedAt, endedAt = startedAt } = pastStep;
  const { verdict: review, disputes = [] } = record.readReport(step.key) ?? {};
  const { summary = outcome?.note ?? '', criteria = [], notes = [] } = review ?? {};
  const id = getPageName(getReviewPath(kind, index));
  const verdict = getVerdict(record, outcome);
  const criterionItems = criteria.map(({ criterion, met, evidence }) =>
    [
      `${met ? '✓' : '✗'} ${messages.field(met ? messages.met : messages.notMet, formatInline(criterion))}`,
      formatBulletList([formatProse(evidence)]),
    ].join('\n'),
  );
  return renderPage(
    {
      id,
      verdict,
      task_id: step.task,
      reviewer_model: findStepModel(record, step),
      commit: step.commit,
      reviewed_at: formatIsoTime(endedAt),
      step: step.key,
    },
    formatInline(`${step.task ?? ''} ${messages.title[kind]} ${id}`),
    messages.field(messages.label.verdict, messages.status[verdict]),
    formatProse(summary),
    formatSection(messages.heading.criteria, formatBulletList(criterionItems)),
    formatSection(
      messages.heading.findings,
      renderProseList(formatReviewFindings(review ?? {}, language)) || messages.none,
    ),
    formatSection(messages.heading.disputes, renderProseList(formatDisputes(disputes, language))),
    formatSection(messages.heading.reviewNotes, renderProseList(notes)),
  );
}
