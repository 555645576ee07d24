import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono, type HonoRequest } from 'hono';
import { streamSSE } from 'hono/streaming';
import { parseInput } from '../../app/context.ts';
import { InputError } from '../../lib/errors.ts';
import { isMap } from '../../lib/schema-fields.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import type { DashboardSession } from '../../store/dashboard.ts';
import { describeError } from '../describe-error.ts';
import { createMaskFactory, serializeMasked } from '../mask.ts';
import type { Credentials } from './credentials.ts';
import { createErrorResponse } from './errors.ts';
import { buildOpenApiDocument } from './openapi.ts';
import { listRoutes, type StreamMessage } from './route.ts';
import { ROUTES } from './routes.ts';
import { checkHostAndOrigin, limitBodySize, requireToken, setSecurityHeaders } from './security.ts';

const WEB_DIRECTORY = fileURLToPath(new URL('web', import.meta.url));

/** The API and the page's files. Every request acts as the caller of `session`. */
export function createApp(home: HomePaths, session: DashboardSession, credentials: Credentials): Hono {
  const { token, reconnectKey } = credentials;
  const { env, cwd, user, startedAt } = session;
  const caller = { home, env, cwd, user, via: 'dashboard' as const, sessionStartedAt: startedAt };
  const createMask = createMaskFactory(home, env, [token, reconnectKey]);
  const app = new Hono();
  app.use(setSecurityHeaders, checkHostAndOrigin(session.host), async (context, next) => {
    await next();
    const isImmutable = context.res.ok && context.req.path.startsWith('/assets/');
    context.header('Cache-Control', isImmutable ? 'max-age=31536000, immutable' : 'no-store');
  });
  app.use('/api/*', requireToken(credentials), limitBodySize);

  for (const { method, path, input, handle, isStream } of listRoutes(ROUTES))
    app.on(method, path, async (context) => {
      const { req } = context;
      // A command must finish although its client has disconnected.
      const signal = isStream ? req.raw.signal : undefined;
      const result = await handle({ ...caller, signal }, parseInput(input, await readInput(req)));
      const serialize = (value: unknown) => serializeMasked(value, createMask(req.param('id')));
      if (!isStream) return context.body(serialize(result), 200, { 'Content-Type': 'application/json' });
      return streamSSE(context, async (stream) => {
        await stream.write(': connected\n\n');
        for await (const { id, data } of result as AsyncIterable<StreamMessage>)
          await stream.writeSSE({ id: id?.toString(), data: serialize(data) });
      });
    });
  app.get('/api/reconnect-key', (context) => context.json({ reconnectKey }));
  app.get('/api/openapi.json', (context) => context.json(buildOpenApiDocument(ROUTES)));
  app.all('/api/*', ({ req }) => createErrorResponse('not_found', `There is no route ${req.method} ${req.path}.`));

  app.get('/assets/*', serveStatic({ root: WEB_DIRECTORY }), (context) => context.notFound());
  app.get('*', serveStatic({ root: WEB_DIRECTORY, path: 'index.html' }));
  app.onError((error, { req }) => {
    const { code, message } = describeError(error);
    return createErrorResponse(code, createMask(req.param('id'))(message));
  });
  return app;
}

async function readInput(request: HonoRequest): Promise<object> {
  const lastEventId = request.header('Last-Event-ID');
  const fields = request.method === 'GET' ? request.query() : parseBody(await request.text());
  return { ...fields, ...(lastEventId && { after: lastEventId }), ...request.param() };
}

function parseBody(text: string): object {
  try {
    const body: unknown = JSON.parse(text || '{}');
    if (isMap(body)) return body;
  } catch {
    // Reported below. The parser's own message quotes the body.
  }
  throw new InputError('The body must be a JSON object.');
}
