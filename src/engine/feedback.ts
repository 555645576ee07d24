import * as z from 'zod';

/** A comment on lines of the result. */
export const LineComment = z.object({
  path: z.string().min(1),
  /** The last line of the range, counted from 1. Unset for a comment on the whole file. */
  line: z.int().positive().optional(),
  start_line: z.int().positive().optional(),
  body: z.string().trim().min(1),
  /** The commit that the line numbers refer to. By default, the head of the result branch. */
  commit: z
    .string()
    .regex(/^[0-9a-f]{4,64}$/i, 'must be a commit hash')
    .optional(),
  /** The id of the forge thread that the comment came from. */
  thread: z.string().optional(),
});
export type LineComment = z.infer<typeof LineComment>;

/** Untrusted text, such as a CI log. Agents get it as quoted data. */
export const Attachment = z.object({ name: z.string(), text: z.string() });

/** The part of a `followup` control besides its message. */
export const Feedback = z.object({
  repo: z.string(),
  /** `excerpt` holds the numbered lines around the comment. Unset if they could not be read. */
  comments: z.array(LineComment.extend({ excerpt: z.string().optional() })),
  attachments: z.array(Attachment),
  /** The discussions on the forge that the follow-up answers, and their comments that no earlier one received. */
  review: z.object({ discussionIds: z.array(z.string()), commentIds: z.array(z.string()) }).optional(),
});
export type Feedback = z.infer<typeof Feedback>;

export const formatCommentLocation = ({ path, line, start_line }: LineComment): string =>
  line === undefined ? path : `${path}:${start_line && start_line < line ? `${start_line}-` : ''}${line}`;

/** Commits that a person added to the result branch. */
export const Adoption = z.object({
  head: z.string(),
  /** Set if they rewrote the branch: the commit to merge in place of `head`. */
  graft: z.string().optional(),
  /** The landed tasks whose commits they dropped or reverted. */
  removedTasks: z.array(z.string()),
  /** `head` is from a remote copy of the branch. */
  isRemote: z.boolean().optional(),
  /** `head` is that of a remote copy of the base, and is merged like any new commit of the base. */
  isBase: z.boolean().optional(),
});
export type Adoption = z.infer<typeof Adoption>;
