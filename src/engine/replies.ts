import * as z from 'zod';
import { FORGE_NAMES } from './forges.ts';
import { Criterion, ReviewFields, TaskReviewFields } from './review.ts';

const createStringListSchema = (description: string) => z.array(z.string()).describe(description);

export const WorkReply = z.object({
  status: z.enum(['done', 'unchanged', 'blocked', 'failed', 'waiting']),
  summary: z.string().optional().describe('What you did and why, for the reviewer and for later tasks'),
  commit_message: z.string().optional().describe('A subject, a blank line and a body, if the prompt asks for it'),
  self_check: z
    .union([createStringListSchema('One entry per acceptance criterion: how you confirmed it'), z.string()])
    .optional(),
  disputes: z
    .array(z.object({ finding: z.number(), evidence: z.string() }))
    .optional()
    .describe("Each of the reviewer's findings that is wrong: its number, and what shows that"),
  blocked: z
    .object({
      reason: z.string().optional(),
      needs: z.string().optional().describe('What a person must give or decide'),
    })
    .optional(),
  wait: z
    .object({
      time: z.string().optional().describe('An ISO 8601 time with its offset'),
      until: z.string().optional().describe('A shell command that exits 0 once the wait is over'),
      pipeline: z
        .preprocess((id) => (typeof id === 'number' ? String(id) : id), z.string())
        .optional()
        .describe(`For a ${FORGE_NAMES} pipeline: HEAD for your edits, a branch, a tag or its id`),
      job: z
        .object({ resource: z.string(), command: z.string().describe('A shell command') })
        .optional()
        .describe('A long command for codearmy to run, in a snapshot of your edits'),
    })
    .optional(),
});

/** The reply for a follow-up, a revert, or the merge of a person's commits. */
export const RequestedWorkReply = WorkReply.extend({
  comments: z
    .array(
      z.object({
        number: z.number(),
        status: z.enum(['fixed', 'declined']),
        reply: z.string().describe("For the comment's author: what you changed, or why you changed nothing"),
      }),
    )
    .optional()
    .describe('One entry per line comment'),
  supersedes: createStringListSchema(
    'Ids of landed tasks whose own verify commands assert behaviour that the request asks to change',
  ).optional(),
});
export type WorkReply = z.infer<typeof RequestedWorkReply>;

/** The review of a phase or of the result. */
export const Review = z.object({
  verdict: z.enum(['approve', 'rework']),
  criteria: z.array(Criterion).optional().describe('Every criterion, in order'),
  ...ReviewFields.shape,
});

export const TaskReview = Review.extend(TaskReviewFields.shape);

export const PlanReview = Review.extend({ verdict: z.enum(['approve', 'rework', 'needs_human']) });

/** The planner's reply schema. `parsePlan` reads it, and also accepts the shorthand forms that users write. */
export const PlannerReply = z.object({
  questions: createStringListSchema('Only when you cannot plan without the answers; then give no phases').optional(),
  acceptance: createStringListSchema('What must hold for the whole objective').optional(),
  risks: z.array(z.string()).optional(),
  glossary: z.array(z.object({ term: z.string(), definition: z.string() })).optional(),
  design_notes: createStringListSchema('What you learned about the repository that executors need').optional(),
  phases: z
    .array(
      z.object({
        id: z.string(),
        title: z.string(),
        goal: z.string().optional(),
        tasks: z.array(
          z.object({
            id: z.string(),
            title: z.string(),
            goal: z.string(),
            acceptance: z.array(z.string()),
            files: createStringListSchema('Globs of the files that the task is expected to change'),
            artifacts: createStringListSchema("Files due in the task's results directory").optional(),
            depends_on: z.array(z.string()).optional(),
            verify: createStringListSchema('Shell commands to run besides the configured checks').optional(),
            supersedes: createStringListSchema(
              'Ids of earlier tasks whose verify commands this task makes obsolete',
            ).optional(),
            repo: z.string().optional(),
            kind: z.enum(['code', 'research']).optional(),
            role: z.string().optional().describe('Only a role that the prompt offers for tasks'),
            estimate_minutes: z.number().optional(),
          }),
        ),
      }),
    )
    .optional(),
});
