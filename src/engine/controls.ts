import * as z from 'zod';
import type { KindFields } from './extensions.ts';
import { Adoption, Feedback } from './feedback.ts';
import { FORGE_IDS } from './forges.ts';
import { BasePolicy, type Policy } from './policy.ts';

export const MAX_MESSAGE_LENGTH = 100_000;

/** A user's command to a run. It is resent until it is recorded, and applied once per `id`. */
export const BaseControl = z.object({
  id: z.string(),
  command: z.enum([
    'pause',
    'resume',
    'abort',
    'update',
    'steer',
    'answer',
    'retry',
    'cancel',
    'pr',
    // Only some kinds of run have these.
    'approve',
    'replan',
    'accept',
    'contribute',
    'followup',
    'revert',
    'takeover',
    'submit',
  ] as const),
  by: z.string(),
  via: z.enum(['cli', 'dashboard', 'mcp', 'control.md', 'temporal', 'service', ...FORGE_IDS, 'feishu']),
  message: z.string().max(MAX_MESSAGE_LENGTH).optional(),
  task: z.string().optional(),
  /** Interrupt running agents too. */
  now: z.boolean().optional(),
  /** For `replan`: a stored plan to adopt instead of calling the planner. */
  plan: z.string().optional(),
  /** For `followup`. */
  feedback: Feedback.optional(),
  /** For `update`: commits to merge instead of the base's. */
  adoption: Adoption.extend({ repo: z.string() }).optional(),
  /** For `replan`: unchanged tasks keep their work. Unset in older records, where it cancels every unfinished task. */
  keepsTasks: z.boolean().optional(),
  /** For `submit`: the commit, in the run's clone, that has the person's files. */
  commit: z.string().optional(),
  /** The forge that `pr` has given the run since its policy was made. */
  forge: z.enum(FORGE_IDS).optional(),
  /** For `resume`: the policy that replaces the current one. */
  policy: BasePolicy.loose().optional(),
});
export type Control = Omit<z.infer<typeof BaseControl>, 'policy'> & KindFields<'control'> & { policy?: Policy };
