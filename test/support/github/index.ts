import { createHmac, hash, randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { openForge } from '../../../src/integrations/forge/open.ts';
import { findOr404, HttpError, PROJECT } from '../fake-forge.ts';
import { executeGraphql } from './graphql.ts';
import { assertValidRequest, createResponse, ensureOpenApiDescription, getOperation } from './openapi.ts';
import { createRoutes } from './routes.ts';
import { Store } from './store.ts';

/** Serves one repository as an Enterprise Server. The test fails if a request or response breaks GitHub's schemas. */
export async function startFakeGithub({ from }: { from?: string } = {}) {
  await ensureOpenApiDescription();
  const github = await new FakeGithub().start(from);
  github.config = { url: github.url, repository: PROJECT.path };
  onTestFinished(() => expect(github.violations).toEqual([]));
  return github;
}

class FakeGithub extends Store {
  id = 'github';
  token = `ghp_${randomUUID().replaceAll('-', '')}`;
  env = { GH_ENTERPRISE_TOKEN: this.token };
  violations = [];
  /** The rest of the primary rate limit. A 304 does not count. */
  remainingRequestCount = 5000;
  /** A name that the repository had before it was renamed. */
  formerPath = 'lab/former';
  #routes = Object.entries(createRoutes(this)).map(([route, handler]) => {
    const [method, template] = route.replace(' R', ' /repos/{owner}/{repo}').split(' ');
    // Only a ref's name may contain slashes.
    const source = template.replace(/\{(ref|branch)\}/, '(?<$1>.+)').replace(/\{(\w+)\}/g, '(?<$1>[^/]+)');
    return { method, template, pattern: new RegExp(`^${source}$`), handler };
  });

  /** The real client. */
  createClient = (env = {}, project = PROJECT.path) =>
    openForge({ id: 'github', url: this.url, project }, this.token, env);

  /** A secondary rate limit. */
  createRateLimitResponse = (retryAfter) =>
    new HttpError(403, 'You have exceeded a secondary rate limit.', { 'retry-after': retryAfter });

  /** The options of `fetch` that deliver a webhook, as a form, which is GitHub's default. */
  createDelivery(event, payload, secret) {
    const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    return { method: 'POST', body, headers: { 'x-github-event': event, 'x-hub-signature-256': signature } };
  }

  createCommentDelivery(note, secret) {
    const item = this.listIssuables().find(({ notes }) => notes.includes(note));
    const issue = { number: item.iid, ...(item.source_branch && { pull_request: {} }) };
    return this.createDelivery('issue_comment', { action: 'created', issue, comment: { body: note.body } }, secret);
  }

  async handleApiRequest(request, url, body) {
    try {
      return await this.#dispatchRequest(request, url, body.length > 0 ? JSON.parse(body) : undefined);
    } catch (error) {
      if (error instanceof HttpError) return error;
      this.violations.push(error.message);
      return new HttpError(400, error.message);
    }
  }

  async #dispatchRequest({ method, headers }, url, body) {
    const [, logId] = url.pathname.split('/signed-logs/');
    if (logId && headers.authorization) throw new Error('The token was sent to a signed URL');
    if (logId) return { status: 200, body: findOr404(this.pipelines, 'id', logId).log };
    if (!headers['user-agent']) throw new Error('The request has no User-Agent');
    if (headers.authorization?.replace(/^(Bearer|token) /, '') !== this.token)
      throw new HttpError(401, 'Bad credentials');
    if (url.pathname.endsWith('/graphql')) return { status: 200, body: await executeGraphql(this, body) };
    if (headers['x-github-api-version'] !== '2022-11-28') throw new Error('The request names no API version');
    if (this.remainingRequestCount <= 0) {
      const reset = Math.floor(Date.now() / 1000) + 1800;
      throw new HttpError(403, 'API rate limit exceeded', { 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': reset });
    }
    if (url.pathname.includes(`/repos/${this.formerPath}`)) {
      const location = url.href.replace(`/repos/${this.formerPath}`, `/repositories/${PROJECT.id}`);
      throw new HttpError(method === 'GET' ? 301 : 307, 'Moved Permanently', { location });
    }
    const response = this.#callRoute(method, url, body);
    const etag = `W/"${hash('sha1', JSON.stringify(response))}"`;
    if (method === 'GET' && headers['if-none-match'] === etag) return { status: 304 };
    this.remainingRequestCount -= 1;
    return { ...response, headers: { etag } };
  }

  #callRoute(method, url, body) {
    const path = url.pathname.replace('/api/v3', '').replace(`/repositories/${PROJECT.id}`, `/repos/${PROJECT.path}`);
    const route = this.#routes.find((candidate) => candidate.method === method && candidate.pattern.test(path));
    if (!route) throw new Error(`${method} ${path} is not modelled`);
    const groups = Object.entries(route.pattern.exec(path).groups ?? {});
    const { owner, repo, ...names } = Object.fromEntries(
      groups.map(([key, value]) => [key, decodeURIComponent(value)]),
    );
    if (owner && `${owner}/${repo}` !== PROJECT.path) throw new HttpError(404, 'Not Found');
    const operation = getOperation(method, route.template);
    const query = Object.fromEntries(url.searchParams);
    assertValidRequest(operation, query, body);
    const result = route.handler({ ...query, ...body, ...names });
    const { page = 1, per_page = 30 } = query;
    const pageSize = Math.min(100, per_page);
    return createResponse(
      operation,
      Array.isArray(result) ? result.slice((page - 1) * pageSize, page * pageSize) : result,
    );
  }
}
