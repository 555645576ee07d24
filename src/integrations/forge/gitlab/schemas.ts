// The fields of GitLab's API responses that codearmy reads.
import * as z from 'zod';
import type { Pipeline as ForgePipeline } from '../forge.ts';
import { optionalStringSchema, timestampSchema } from '../transport.ts';

export const DRAFT_PREFIX = /^((draft:|\[draft\]|\(draft\))\s*)+/i;

export const User = z.object({ id: z.number(), username: z.string() });

export const CurrentUser = User.extend({ bot: z.boolean().optional() }).transform(({ bot, ...user }) => ({
  ...user,
  isPerson: bot === false,
}));

export const Project = z
  .object({
    id: z.number(),
    path_with_namespace: z.string(),
    web_url: z.string(),
    default_branch: optionalStringSchema,
    archived: z.boolean().optional(),
    issues_enabled: z.boolean().optional(),
  })
  .transform(({ id, path_with_namespace: path, web_url: url, default_branch, archived, issues_enabled }) => ({
    id,
    path,
    url,
    defaultBranch: default_branch ?? undefined,
    isArchived: archived ?? false,
    hasIssues: issues_enabled ?? true,
  }));

export const Member = z.object({ access_level: z.number() });
export const Ref = z.object({ commit: z.object({ id: z.string() }) });

const Issuable = z.object({
  iid: z.number(),
  web_url: z.string(),
  title: z.string(),
  description: optionalStringSchema,
});
const toIssue = ({ iid, web_url, title, description }: z.infer<typeof Issuable>) => ({
  number: iid,
  url: web_url,
  title,
  description: description ?? '',
});

export const Issue = Issuable.transform(toIssue);

export const MergeRequest = Issuable.extend({
  state: z.string(),
  sha: optionalStringSchema,
  target_branch: z.string(),
  merge_commit_sha: optionalStringSchema,
  squash_commit_sha: optionalStringSchema,
  detailed_merge_status: optionalStringSchema,
}).transform((request) => ({
  ...toIssue(request),
  // `locked` is an open merge request whose merge is in progress.
  state: (['merged', 'closed'] as const).find((state) => state === request.state) ?? ('open' as const),
  isDraft: DRAFT_PREFIX.test(request.title),
  head: request.sha ?? '',
  targetBranch: request.target_branch,
  mergeCommit: request.merge_commit_sha ?? request.squash_commit_sha ?? request.sha ?? '',
  mergeStatus: request.state === 'locked' ? 'checking' : (request.detailed_merge_status ?? 'mergeable'),
}));

export const Note = z
  .object({
    id: z.number(),
    body: z.string(),
    author: User,
    system: z.boolean(),
    internal: z.boolean().nullish(),
    created_at: timestampSchema,
    updated_at: timestampSchema,
  })
  .transform(({ id, body, author, system, internal, created_at, updated_at }) => ({
    id,
    body,
    author,
    isSystem: system,
    isInternal: internal ?? false,
    createdAt: created_at,
    updatedAt: updated_at,
  }));

export const NotePage = z.object({ data: Note.array(), paginationInfo: z.object({ next: z.number().nullable() }) });

/** All other statuses precede `running`, and map to `pending`. */
const PIPELINE_STATES: Record<string, ForgePipeline['state']> = {
  running: 'running',
  canceling: 'running',
  success: 'succeeded',
  canceled: 'cancelled',
  failed: 'failed',
  skipped: 'failed',
  manual: 'failed',
};

export const Pipeline = z
  .object({ id: z.number(), status: z.string(), web_url: z.string() })
  .transform(({ id, status, web_url: url }) => ({
    id: String(id),
    url,
    status,
    state: PIPELINE_STATES[status] ?? 'pending',
  }));
