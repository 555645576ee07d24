import { once } from 'node:events';
import type { Server } from 'node:http';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { WebhookEvent } from '../../integrations/forge/forge.ts';
import { tryParseJson } from '../../integrations/forge/transport.ts';
import type { WebhookSecret } from '../../integrations/forge/webhook-secrets.ts';
import { createErrorHandler } from '../../platform/process/logger.ts';

/** An event holds a comment and its issue's description, of up to 1 MB each. */
const MAX_BODY_BYTES = 4_000_000;

/** Receives the forges' webhooks on any path. Returns a function that stops the server. */
export async function startWebhookServer(
  { host, port }: { host: string; port: number },
  secrets: WebhookSecret[],
  onEvent: (event: WebhookEvent) => void,
): Promise<() => void> {
  const createTooLargeResponse = () => new Response(`The body exceeds ${MAX_BODY_BYTES} bytes.\n`, { status: 413 });
  const app = new Hono()
    .get('*', (context) => context.text('codearmy\n'))
    .post('*', bodyLimit({ maxSize: MAX_BODY_BYTES, onError: createTooLargeResponse }), async (context) => {
      const readBody = async () => Buffer.from(await context.req.arrayBuffer());
      const { headers } = context.req.raw;
      for (const { provider, secret } of secrets) {
        if (!(await provider.verifyWebhook(headers, readBody, secret))) continue;
        const event = provider.parseWebhook(parsePayload((await readBody()).toString()), headers);
        if (event) onEvent(event);
        // Ignored events also get 200, since a forge may disable a hook that gets errors.
        return context.text('ok\n');
      }
      return context.text('The token or signature is wrong.\n', 401);
    });
  const server = serve({
    fetch: app.fetch,
    hostname: host,
    port,
    overrideGlobalObjects: false,
    serverOptions: { headersTimeout: 10_000, requestTimeout: 20_000 },
  }) as Server;
  server.maxConnections = 64;
  // A rejected request's body is unread, so its connection is closed, which would lose the next delivery on it.
  server.maxRequestsPerSocket = 1;
  await once(server, 'listening');
  server.on('error', createErrorHandler('The webhook server failed'));
  return () => server.close().closeAllConnections();
}

/** By default GitHub sends a form, with the JSON in its field `payload`. */
const parsePayload = (body: string): unknown =>
  tryParseJson(body) ?? tryParseJson(new URLSearchParams(body).get('payload') ?? '');
