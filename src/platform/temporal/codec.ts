import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { Payload, PayloadCodec, SerializationContext } from '@temporalio/common';

/** The metadata entry that holds the IV, the authentication tag and the ciphertext, in that order. */
const ENVELOPE = 'codearmy-envelope';
const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
const NO_BYTES = Buffer.alloc(0);
const UNSIGNED = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{"unsigned":true}') };
/** The results of the SDK's metadata query, which holds the current details, and of the workflows' own queries. */
const PUBLIC_PREFIXES = ['{"definition":', '{"isPublic":true,'];

/**
 * The dev server does not authenticate local users, so each payload is authenticated together with its workflow's id,
 * and every object or array is encrypted, except query results. Scalars stay readable, because the Web UI's titles and
 * labels are bare strings: never pass free text as one. A payload that fails authentication decodes to
 * `{"unsigned": true}`, since a codec that threw would let another user's signal block the workflow.
 */
export function createPayloadCodec(secret: Buffer): PayloadCodec {
  const key = Buffer.from(hkdfSync('sha256', secret, '', 'payload', 32));

  function encodePayload({ metadata, data }: Payload, context?: SerializationContext): Payload {
    const plaintext = Buffer.from(data ?? NO_BYTES);
    const preview = createPreview(plaintext.toString());
    const visible = { metadata, data: preview ?? plaintext };
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER, key, iv).setAAD(getAssociatedData(visible, context));
    const ciphertext = Buffer.concat([cipher.update(preview ? plaintext : NO_BYTES), cipher.final()]);
    const envelope = Buffer.concat([iv, cipher.getAuthTag(), ciphertext]);
    return { metadata: { ...metadata, [ENVELOPE]: envelope }, data: visible.data };
  }

  function decodePayload(payload: Payload, context?: SerializationContext): Payload {
    const { [ENVELOPE]: envelope = NO_BYTES, ...metadata } = payload.metadata ?? {};
    const visible = { metadata, data: payload.data };
    try {
      const decipher = createDecipheriv(CIPHER, key, envelope.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES })
        .setAAD(getAssociatedData(visible, context))
        .setAuthTag(envelope.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      const plaintext = Buffer.concat([decipher.update(envelope.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]);
      return plaintext.length > 0 ? { metadata, data: plaintext } : visible;
    } catch {
      return UNSIGNED;
    }
  }

  return {
    encode: async (payloads, context) => payloads.map((payload) => encodePayload(payload, context)),
    decode: async (payloads, context) => payloads.map((payload) => decodePayload(payload, context)),
  };
}

/** The ids and states that the Web UI shows in place of an encrypted `json`. Undefined if `json` stays readable. */
function createPreview(json: string): Buffer | undefined {
  if (!/^[[{]/.test(json) || PUBLIC_PREFIXES.some((prefix) => json.startsWith(prefix))) return undefined;
  const { run, key, command, task, outcome } = json.startsWith('{') ? JSON.parse(json) : ({} as Record<string, never>);
  return Buffer.from(JSON.stringify({ run, key, command, task, result: outcome?.result, encrypted: true }));
}

function getAssociatedData({ metadata, data }: Payload, context: SerializationContext | undefined): Buffer {
  const workflowId = context && 'workflowId' in context ? context.workflowId : undefined;
  const entries = Object.entries(metadata ?? {}).map(([name, value]) => [name, Buffer.from(value).toString('hex')]);
  return Buffer.concat([Buffer.from(JSON.stringify([workflowId, entries.sort()])), data?.length ? data : NO_BYTES]);
}
