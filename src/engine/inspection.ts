import * as z from 'zod';

export const MAX_OMISSION_COUNT = 20;

/** A part of a change that lands only if a reviewer who was shown it, or a person, approves it. */
export const Finding = z.object({
  kind: z.enum([
    'deleted_test',
    'skipped_test',
    'removed_assertion',
    'changed_check',
    'ci_definition',
    'removed_filter',
  ]),
  path: z.string(),
  /** The names of the tests, or the old and new setting. Empty where the finding is about the whole file. */
  detail: z.string(),
  /** Identifies what an approval covers. */
  digest: z.string(),
});
export type Finding = z.infer<typeof Finding>;

/** A file or a directory that an agent wrote, and that was left out of the commit. */
export const Omission = z.object({
  path: z.string(),
  reason: z.enum(['tool_output', 'external_link', 'oversized', 'ignored', 'secret']),
  /** The path of a copy, with secrets masked, on the host that ran the step. */
  keptAt: z.string().optional(),
});
export type Omission = z.infer<typeof Omission>;

/** What the inspection found in a task's change. */
export const Inspection = z.object({
  findings: z.array(Finding),
  omitted: z.array(Omission),
  /** Ignored files and directories that the change includes files from. The change must not land with them. */
  ignoredRoots: z.array(z.string()),
});
export type Inspection = z.infer<typeof Inspection>;

export const isEmptyInspection = ({ findings, omitted, ignoredRoots }: Inspection): boolean =>
  findings.length + omitted.length + ignoredRoots.length === 0;

/** A role that reviewed the change, or the user who sent `approve`. */
export interface Approver {
  type: 'reviewer' | 'person';
  name: string;
}

export interface TaskFinding extends Finding {
  task: string;
  approver?: Approver;
}
