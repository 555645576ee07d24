import * as z from 'zod';
import { RequestedWorkReply } from './replies.ts';
import { Dispute, Verdict } from './review.ts';
import type { Outcome } from './steps.ts';

export const Change = z.object({ status: z.enum(['added', 'modified', 'deleted']), path: z.string() });
export type Change = z.infer<typeof Change>;

export const CheckResult = z.object({
  command: z.string(),
  /** Null if the command timed out. */
  exit: z.number().nullable(),
  /** The head and tail of the output. The full output is in the file `log`. */
  output: z.string(),
  log: z.string(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** The full result of a finished step, from which reports and later prompts are generated. */
export const BaseStepReport = z.object({
  /** The model that answered, where the agent named it. */
  model: z.string().optional(),
  work: RequestedWorkReply.optional(),
  /** The message with which the change lands. */
  commitMessage: z.string().optional(),
  verdict: Verdict.optional(),
  /** The disputes that an editing agent raised, or that a reviewer was shown. */
  disputes: z.array(Dispute).optional(),
  questions: z.array(z.string()).optional(),
  /** The task's whole change against its base. */
  changes: z.array(Change).optional(),
  checks: z.array(CheckResult).optional(),
  conflicts: z.record(z.string(), z.array(z.string())).optional(),
  /** For a stacked task: its own change to the conflicted files, against the base that it was written on. */
  conflictPatch: z.string().optional(),
  /** Why the step did not succeed, in full. */
  problem: z.string().optional(),
});
export type StepReport = z.infer<typeof BaseStepReport> & { outcome: Outcome };
