import { isIP } from 'node:net';
import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { timingSafeEqual } from 'hono/utils/buffer';
import { MAX_PLAN_MEGABYTES } from '../../kinds/campaign/model/parse-plan.ts';
import { isLoopbackHostname } from '../../lib/address.ts';
import type { Credentials } from './credentials.ts';
import { createErrorResponse } from './errors.ts';

/** A plan of the largest size must fit as a JSON string, in which a newline or a quote takes two bytes. */
export const MAX_BODY_BYTES = 2 * MAX_PLAN_MEGABYTES * 2 ** 20;

export const setSecurityHeaders = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    fontSrc: ["'self'"],
    connectSrc: ["'self'"],
    imgSrc: ["'self'", 'data:'],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
});

/** Rejects DNS rebinding, which needs a foreign `Host`, and requests that another origin's page has made. */
export const checkHostAndOrigin =
  (listenHost: string): MiddlewareHandler =>
  async ({ req }, next) => {
    const { host, hostname } = new URL(req.url);
    const isOwnAddress = !isLoopbackHostname(listenHost) && isIP(hostname.replace(/^\[|\]$/g, '')) !== 0;
    if (!isLoopbackHostname(hostname) && hostname !== listenHost.toLowerCase() && !isOwnAddress)
      return createErrorResponse('forbidden', `The Host header names ${hostname}, which is not this server.`);
    const origin = req.header('Origin');
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`)
      return createErrorResponse('forbidden', `Requests from the origin ${origin} are not allowed.`);
    return next();
  };

/** There is no cookie, because a browser would also send it to every other port of the host. */
export const requireToken =
  ({ token, nonce }: Credentials): MiddlewareHandler =>
  async ({ req }, next) => {
    if (await timingSafeEqual(req.header('Authorization') ?? '', `Bearer ${token}`)) return next();
    const message = 'The token is missing, wrong, or older than the service. Get it with: codearmy dashboard --json';
    const response = createErrorResponse('unauthorized', message);
    response.headers.set('WWW-Authenticate', `Bearer nonce="${nonce}"`);
    return response;
  };

export const limitBodySize = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError: () => createErrorResponse('body_too_large', `The body is larger than ${MAX_BODY_BYTES} bytes.`),
});
