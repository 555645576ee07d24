// The parts of a review that every kind of reviewer shares: as replied, and as stored.
import * as z from 'zod';
import { isMap } from '../lib/schema-fields.ts';

export const Criterion = z.object({ criterion: z.string(), met: z.boolean(), evidence: z.string() });

const Decision = z.enum(['withdrawn', 'upheld']);

const ReviewFinding = z.object({
  problem: z.string().describe('Where it is, what is wrong, and what would settle it'),
  evidence: z.string().describe('A file and line with what it says, or a command and its output'),
});
export type ReviewFinding = z.infer<typeof ReviewFinding>;

/** The JSON Schema requires evidence. A finding without it is still read, because dropping it would be approval. */
function normalizeFinding(finding: unknown): unknown {
  if (typeof finding === 'string') return { problem: finding, evidence: '' };
  return isMap(finding) ? { evidence: '', ...finding } : finding;
}

/** The fields of every review's reply, besides its verdict. */
export const ReviewFields = z.object({
  summary: z.string().optional(),
  findings: z.array(z.preprocess(normalizeFinding, ReviewFinding)).optional().describe('Each defect that blocks'),
  notes: z
    .preprocess((notes) => (typeof notes === 'string' ? [notes] : notes), z.array(z.string()))
    .optional()
    .describe('Remarks and doubts that do not block'),
});

/** The same for the review of a task, whose executor may have disputed a finding. */
export const TaskReviewFields = ReviewFields.extend({
  answers: z
    .array(z.object({ finding: z.number(), decision: Decision, reason: z.string() }))
    .optional()
    .describe('One entry for each disputed finding, by its number'),
});
export type TaskReviewFields = z.infer<typeof TaskReviewFields>;

/** A stored review. */
export const Verdict = z.object({
  verdict: z.enum(['approve', 'rework', 'needs_human']),
  summary: z.string().optional(),
  criteria: z.array(Criterion).optional(),
  findings: z.array(z.string()).optional(),
  /** The evidence for the finding at the same index, or ''. Unset if no finding has any. */
  evidence: z.array(z.string()).optional(),
  notes: z.array(z.string()).optional(),
});
export type Verdict = z.infer<typeof Verdict>;

/** An executor's objection to a finding. The report of the next review repeats it, with the answer. */
export const Dispute = z.object({
  /** The reviewing role, and the finding's position among `listBlockingFindings` of its review, from 1. */
  role: z.string(),
  number: z.number(),
  finding: z.string(),
  evidence: z.string(),
  decision: Decision.optional(),
  reason: z.string().optional(),
});
export type Dispute = z.infer<typeof Dispute>;

/** What an executor has to fix or dispute: the findings and the unmet criteria, or else a rejection's summary. */
export function listBlockingFindings(review: Verdict): ReviewFinding[] {
  const { verdict, summary, criteria = [], findings = [], evidence = [] } = review;
  const blockingFindings = [
    ...findings.map((problem, index) => ({ problem, evidence: evidence[index] ?? '' })),
    ...criteria
      .filter(({ met }) => !met)
      .map((unmet) => ({ problem: `Criterion not met: ${unmet.criterion}`, evidence: unmet.evidence })),
  ];
  const hasOnlySummary = blockingFindings.length === 0 && verdict !== 'approve' && summary;
  return hasOnlySummary ? [{ problem: summary, evidence: '' }] : blockingFindings;
}
