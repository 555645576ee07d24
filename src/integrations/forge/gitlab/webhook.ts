import { hash, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import type { ForgeProvider, WebhookEvent } from '../forge.ts';

export const isSigningToken = (secret: string): boolean => secret.startsWith('whsec_');

/** A signing token requires a Standard Webhooks signature under five minutes old. Any other secret is sent as is. */
export const verifyWebhook: ForgeProvider['verifyWebhook'] = async (headers, readBody, secret) => {
  if (!isSigningToken(secret))
    return timingSafeEqual(hashToken(headers.get('x-gitlab-token') ?? ''), hashToken(secret));
  const [{ Webhook }, body] = await Promise.all([import('standardwebhooks'), readBody()]);
  try {
    new Webhook(secret).verify(body, Object.fromEntries(headers), { jsonParse: false });
    return true;
  } catch {
    return false;
  }
};

/** `timingSafeEqual` requires equal lengths. */
const hashToken = (token: string): Buffer => hash('sha256', token, 'buffer');

const Issuable = z.object({ iid: z.number() });
const NewNote = z.object({
  object_kind: z.literal('note'),
  object_attributes: z.object({ note: z.string(), action: z.literal('create').optional() }),
});

const Event = z.union([
  NewNote.extend({ issue: Issuable }).transform(
    (event): WebhookEvent => ({
      thread: { kind: 'issue', number: event.issue.iid },
      text: event.object_attributes.note,
    }),
  ),
  NewNote.extend({ merge_request: Issuable }).transform(
    ({ merge_request: { iid }, object_attributes: { note } }): WebhookEvent => ({
      thread: { kind: 'merge_request', number: iid },
      text: note,
    }),
  ),
  z.object({ object_kind: z.enum(['issue', 'merge_request']), object_attributes: Issuable }).transform(
    ({ object_kind: kind, object_attributes: { iid } }): WebhookEvent => ({
      thread: { kind, number: iid },
      text: '',
    }),
  ),
  z
    .object({
      object_kind: z.literal('pipeline'),
      object_attributes: z.object({ id: z.number(), ref: z.string() }),
    })
    .transform(({ object_attributes: pipeline }): WebhookEvent => ({ pipeline })),
]);

export const parseWebhook = (payload: unknown): WebhookEvent | undefined => Event.safeParse(payload).data;
