import * as z from 'zod';

/** The project that holds a run's issue and merge requests. The token is stored with the run's secrets. */
export const ForgeSpec = z.object({
  url: z.string(),
  project: z.string(),
  /** If unset, the run creates an issue, unless `skipsIssue`. */
  issue: z.number().optional(),
  /** The user asked only for a merge request, so the run's comments go there. */
  skipsIssue: z.boolean().optional(),
  /** The user gave `--pr` or ran `pr`. */
  isRequested: z.boolean().optional(),
  /** When the user last ran `pr`, which resets the count of fix rounds. */
  requestedAt: z.number().optional(),
  /** The label that starts a run for an issue. */
  triggerLabel: z.string().optional(),
  /** The branch to merge into, if not the base. */
  target: z.string().optional(),
  /** Which of several repositories is this project. */
  repo: z.string().optional(),
});
export type ForgeSpec = z.infer<typeof ForgeSpec>;

export const DEFAULT_FIX_SETTINGS = { autoFix: true, maxFixRounds: 3 };
