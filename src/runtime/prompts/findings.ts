import { listBlockingFindings, type ReviewFinding, type Verdict } from '../../engine/review.ts';
import type { Step } from '../../engine/steps.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { findPreviousReview, type LatestReview } from '../steps/disputes.ts';
import {
  formatNumberedItems,
  formatPromptBullets,
  formatPromptCodeBlock,
  formatSection,
  paragraphs,
  prependLabel,
} from './layout.ts';

const MAX_REVIEW_LENGTH = 60_000;
const MAX_COMPACT_FINDING_LENGTH = 300;

export const FINDING_INSTRUCTION =
  'Each of your `findings` blocks, so it needs `evidence` that you saw: a file and line with what it says, or a command and its output. Its `problem` says where it is, what is wrong and what would settle it, for an agent that starts afresh. A doubt that you cannot show, or an improvement that is not required, goes in `notes`, which block nothing and are reported to the person.';

export const ANSWER_INSTRUCTION =
  'If a finding of your last review is marked as disputed, check that evidence yourself and give an entry in `answers`: `withdrawn` or `upheld`, with your reason. A reply without it is invalid. An upheld finding still blocks, so do not repeat it in `findings`.';

export const DISPUTE_INSTRUCTION =
  "If a reviewer's finding is wrong, do not make the work worse to satisfy it. Give its number in `disputes`, with evidence: a file and line, or a command and its output. The next review must answer that. If you dispute every finding, reply `done` without editing.";

const formatFinding = ({ problem, evidence }: ReviewFinding): string =>
  evidence ? `${problem}\nEvidence: ${evidence}` : problem;

function formatReview({ summary, notes = [] }: Verdict, findings: ReviewFinding[], findingList: string): string {
  const text = paragraphs(
    summary !== findings[0]?.problem && summary,
    findingList,
    prependLabel('Notes, which need no action:', formatPromptBullets(notes)),
  );
  return truncateMiddle(text, MAX_REVIEW_LENGTH);
}

/** A review of a plan or of the result, in full. */
export function formatVerdict(verdict: Verdict): string {
  const findings = listBlockingFindings(verdict);
  return formatReview(verdict, findings, formatPromptBullets(findings.map(formatFinding)));
}

/** For a review that a later one has replaced: its findings, without evidence. */
export const formatCompactFindings = (verdict: Verdict): string =>
  formatPromptBullets(
    listBlockingFindings(verdict).map(({ problem }) => truncateMiddle(problem, MAX_COMPACT_FINDING_LENGTH)),
  );

/** Successive reviews of one plan or gate, oldest first. Only the last is in full. */
export function formatVerdictSeries(verdicts: Verdict[]): string {
  const lastVerdict = verdicts.at(-1);
  return paragraphs(
    prependLabel('Earlier:', verdicts.slice(0, -1).map(formatCompactFindings).filter(Boolean).join('\n')),
    prependLabel('Last time:', lastVerdict && formatVerdict(lastVerdict)),
  );
}

function formatLatestReview({ verdict, findings, disputes }: LatestReview, firstNumber: number): string {
  const items = findings.map((finding, index) => {
    const dispute = disputes.find(({ number }) => number === index + 1);
    const text = formatFinding({ ...finding, evidence: finding.evidence || 'none given' });
    return dispute ? `${text}\nDisputed by the executor: ${dispute.evidence}` : text;
  });
  return formatReview(verdict, findings, formatNumberedItems(items, firstNumber));
}

/** For an editing agent. The findings of all `reviews` are numbered consecutively, as `resolveDisputes` expects. */
export function buildOpenFindingsSection(reviews: LatestReview[]): string {
  const entries = reviews.map((review, index) => {
    const precedingCount = reviews.slice(0, index).reduce((sum, { findings }) => sum + findings.length, 0);
    return prependLabel(`From the ${review.role}:`, formatLatestReview(review, precedingCount + 1));
  });
  return formatSection('Findings to fix or dispute', ...entries);
}

/** For every kind of task reviewer. It has the disputes that `answerDisputes` expects answers to. */
export function buildPreviousReviewSection(record: RunRecord, step: Step): string {
  const review = findPreviousReview(record, step);
  const disputedNumbers = (review?.disputes ?? []).map(({ number }) => number);
  const lastStep = record.history.getTaskSteps(step.task ?? '').findLast((past) => past.step.agent && past.outcome);
  const isRetry = lastStep?.step.agent?.role === step.agent?.role && lastStep?.outcome?.result === 'failed';
  return paragraphs(
    formatSection(
      'Your last review, of an earlier attempt',
      review && formatLatestReview(review, 1),
      disputedNumbers.length > 0 && `\`answers\` needs an entry for finding ${disputedNumbers.join(', ')}.`,
    ),
    isRetry &&
      formatSection(
        'Your last reply about this attempt could not be used',
        formatPromptCodeBlock(truncateMiddle(record.readReport(lastStep.step.key)?.problem ?? '', 6000)),
      ),
  );
}
