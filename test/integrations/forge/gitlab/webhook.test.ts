import { createHmac, randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { FORGE_PROVIDERS } from '../../../../src/integrations/forge/index.ts';

const key = randomBytes(32);
const signingToken = `whsec_${key.toString('base64')}`;
const body = '{"note":"短一些"}';

const verifyWebhook = (headers, secret) =>
  FORGE_PROVIDERS.gitlab.verifyWebhook(new Headers(headers), async () => Buffer.from(body), secret);

function createSignedHeaders(signedBody, ageSeconds = 0) {
  const timestamp = `${Math.floor(Date.now() / 1000) - ageSeconds}`;
  const signature = createHmac('sha256', key).update(`id.${timestamp}.${signedBody}`).digest('base64');
  return { 'webhook-id': 'id', 'webhook-timestamp': timestamp, 'webhook-signature': `v1,other v1,${signature}` };
}

describe('with a signing token', () => {
  test('accepts a recent signature among several', async () => {
    expect(await verifyWebhook(createSignedHeaders(body, 60), signingToken)).toBe(true);
  });

  test.each([
    ['a signature of another body', () => createSignedHeaders(`${body} `)],
    ['an expired timestamp', () => createSignedHeaders(body, 600)],
    ['a future timestamp', () => createSignedHeaders(body, -600)],
    ['the token itself', () => ({ 'x-gitlab-token': signingToken })],
  ])('rejects %s', async (_, createHeaders) => {
    expect(await verifyWebhook(createHeaders(), signingToken)).toBe(false);
  });
});

describe('with a secret token', () => {
  test.each([
    [{ 'x-gitlab-token': 'secret' }, true],
    [{ 'x-gitlab-token': 'other' }, false],
    [{}, false],
  ])('the headers %j verify as %s', async (headers, expected) => {
    expect(await verifyWebhook(headers, 'secret')).toBe(expected);
  });
});
