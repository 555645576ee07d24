import { createHmac, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import type { ForgeProvider, WebhookEvent } from '../forge.ts';

/** No time is signed, so a replayed delivery verifies. It only triggers a poll. */
export const verifyWebhook: ForgeProvider['verifyWebhook'] = async (headers, readBody, secret) => {
  const signature = /^sha256=([\da-f]{64})$/.exec(headers.get('x-hub-signature-256') ?? '')?.[1];
  if (!signature) return false;
  const hmac = createHmac('sha256', secret).update(await readBody());
  return timingSafeEqual(Buffer.from(signature, 'hex'), hmac.digest());
};

const branchSchema = z
  .string()
  .nullish()
  .transform((branch) => branch ?? undefined);

const PullRequestEvent = z
  .object({ pull_request: z.object({ number: z.number() }) })
  .transform(({ pull_request: { number } }): WebhookEvent => ({ thread: { kind: 'merge_request', number }, text: '' }));

/** By the value of `X-GitHub-Event`. */
const EVENT_SCHEMAS: Record<string, z.ZodType<WebhookEvent>> = {
  issue_comment: z
    .object({
      action: z.literal('created'),
      issue: z.object({ number: z.number(), pull_request: z.object({}).nullish() }),
      comment: z.object({ body: z.string() }),
    })
    .transform(
      ({ issue: { number, pull_request }, comment }): WebhookEvent => ({
        thread: { kind: pull_request ? 'merge_request' : 'issue', number },
        text: comment.body,
      }),
    ),
  issues: z
    .object({ action: z.literal('labeled'), issue: z.object({ number: z.number() }) })
    .transform(({ issue: { number } }): WebhookEvent => ({ thread: { kind: 'issue', number }, text: '' })),
  pull_request: PullRequestEvent,
  pull_request_review: PullRequestEvent,
  workflow_run: z
    .object({ workflow_run: z.object({ id: z.number(), head_sha: z.string(), head_branch: branchSchema }) })
    .transform(({ workflow_run: { id, head_sha: commit, head_branch: ref } }) => ({ pipeline: { id, commit, ref } })),
  check_run: z
    .object({ check_run: z.object({ head_sha: z.string(), check_suite: z.object({ head_branch: branchSchema }) }) })
    .transform(({ check_run: run }) => ({ pipeline: { commit: run.head_sha, ref: run.check_suite.head_branch } })),
  status: z
    .object({ sha: z.string(), branches: z.object({ name: z.string() }).array() })
    .transform(({ sha: commit, branches }) => ({ pipeline: { commit, ref: branches[0]?.name } })),
};

export const parseWebhook: ForgeProvider['parseWebhook'] = (payload, headers) =>
  new Map(Object.entries(EVENT_SCHEMAS)).get(headers.get('x-github-event') ?? '')?.safeParse(payload).data;
