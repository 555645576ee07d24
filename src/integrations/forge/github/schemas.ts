// The fields of GitHub's API responses that codearmy reads.
import * as z from 'zod';
import { timestampSchema } from '../transport.ts';

export const User = z
  .object({ id: z.number(), login: z.string() })
  .transform(({ id, login }) => ({ id, username: login }));
/** A deleted account is null. */
export const Author = User.nullable().transform((user) => user ?? { id: 0, username: 'ghost' });

export const Repository = z
  .object({
    id: z.number(),
    full_name: z.string(),
    html_url: z.string(),
    default_branch: z.string(),
    private: z.boolean(),
    archived: z.boolean().optional(),
    has_issues: z.boolean().optional(),
  })
  .transform((repository) => ({
    id: repository.id,
    path: repository.full_name,
    url: repository.html_url,
    defaultBranch: repository.default_branch,
    isPrivate: repository.private,
    isArchived: repository.archived ?? false,
    hasIssues: repository.has_issues ?? true,
  }));

export const GitRef = z.object({ object: z.object({ sha: z.string(), type: z.string() }) });

const Issuable = z.object({ number: z.number(), html_url: z.string(), title: z.string(), body: z.string().nullish() });
const toIssue = ({ number, html_url: url, title, body }: z.infer<typeof Issuable>) => ({
  number,
  url,
  title,
  description: body ?? '',
});

export const Issue = Issuable.extend({ pull_request: z.object({}).nullish() }).transform((issue) => ({
  ...toIssue(issue),
  isPullRequest: Boolean(issue.pull_request),
}));

export const PullRequest = Issuable.extend({
  node_id: z.string(),
  state: z.enum(['open', 'closed']),
  merged_at: z.string().nullish(),
  draft: z.boolean().optional(),
  head: z.object({ sha: z.string() }),
  base: z.object({ ref: z.string() }),
  labels: z.object({ name: z.string() }).array(),
}).transform((request) => ({
  ...toIssue(request),
  nodeId: request.node_id,
  state: request.merged_at ? ('merged' as const) : request.state,
  isDraft: request.draft ?? false,
  head: request.head.sha,
  targetBranch: request.base.ref,
  labels: request.labels.map(({ name }) => name),
}));

export const Comment = z
  .object({
    id: z.number(),
    body: z.string().optional(),
    user: Author,
    created_at: timestampSchema,
    updated_at: timestampSchema,
  })
  .transform(({ id, body = '', user, created_at, updated_at }) => ({
    id,
    body,
    author: user,
    isSystem: false,
    isInternal: false,
    createdAt: created_at,
    updatedAt: updated_at,
  }));
