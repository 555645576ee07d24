import * as z from 'zod';
import { TaskReviewFields } from '../../../engine/review.ts';
import { MAX_TEXT_LENGTH, TrialReviewVerdict } from './schemas.ts';

const createTextSchema = (description: string) => z.string().max(MAX_TEXT_LENGTH).describe(description);

export const HypothesesReply = z.object({
  hypotheses: z
    .array(
      z.object({
        hypothesis: createTextSchema('One change, and why it should move the primary metric').min(1),
        title: createTextSchema('A few words, for the branch and the merge request').optional(),
        tags: z.array(z.string().max(60)).max(10).optional(),
        repeats: createTextSchema(
          'The known pitfall that this repeats, copied exactly. Leave it out if there is none',
        ).optional(),
        evidence: createTextSchema('Only with `repeats`: what is known now that was not known then').optional(),
      }),
    )
    .describe('Most promising first. Empty if nothing is worth trying'),
});

export const TrialReviewReply = z.object({ verdict: TrialReviewVerdict, ...TaskReviewFields.shape });
