import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { execaSync } from 'execa';
import MarkdownIt from 'markdown-it';
import { onTestFinished } from 'vitest';
import { serveGit } from './git-http.ts';

export const PROJECT = { id: 42, path: 'lab/project' };
export const MENTION = /(?<![\w`])@\w[\w.-]*/g;

/** An error response. */
export class HttpError extends Error {
  constructor(status, message, headers = {}) {
    super(JSON.stringify(message));
    this.status = status;
    this.body = { message };
    this.headers = headers;
  }
}

/**
 * What the fake forges share: a real git repository, fault injection and a request log. A subclass implements
 * `handleApiRequest` and `createRateLimitResponse`, and has the same methods to set up state as the others.
 */
export class FakeForge {
  url = '';
  repo = mkdtempSync(join(tmpdir(), 'forge-'));
  isDown = false;
  users = [];
  issues = [];
  mergeRequests = [];
  pipelines = [];
  /** Review threads, each with its `request`, its `notes` and `isResolved`. */
  threads = [];
  /** Each has its `issue`, and otherwise the API's form. */
  issueEvents = [];
  /** The side effects of text: quick actions, mentions, and issues closed by a closing phrase. */
  effects = [];
  /** Each as `{method, path, status}`. */
  requests = [];
  afterRequest = () => {};
  #faults = [];
  /** Ids differ from issue numbers, as on a real instance. */
  #lastId = 1000;

  nextId = () => ++this.#lastId;

  git = (...args) =>
    execaSync('git', ['-c', 'user.name=Forge', '-c', 'user.email=forge@example.invalid', ...args], {
      cwd: this.repo,
      reject: false,
      extendEnv: false,
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
    });

  findHead = (name, kind = 'heads') =>
    this.git('rev-parse', '--verify', '--quiet', `refs/${kind}/${name}^{commit}`).stdout || undefined;

  /** `level` is 0 for a user who is no member, 20 to read, 30 to write, 40 to maintain and 50 to administer. */
  addUser(username, level, { inherited = false } = {}) {
    const user = { id: this.nextId(), username, level, inherited };
    this.users.push(user);
    return user;
  }

  /** Serves the project on loopback until the test ends. `from` is a repository to copy the initial branches from. */
  async start(from) {
    this.git('init', '--bare', '--initial-branch=main');
    if (from) this.git('fetch', from, 'refs/heads/*:refs/heads/*');
    const server = createServer(async (request, response) => {
      if (this.isDown) return request.socket.destroy();
      const { status, headers, body = '' } = await this.#handleRequest(request, await buffer(request));
      const isJson = typeof body !== 'string' && !Buffer.isBuffer(body);
      response.writeHead(status, isJson ? { 'content-type': 'application/json', ...headers } : headers);
      response.end(isJson ? JSON.stringify(body) : body);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    this.url = `http://127.0.0.1:${server.address().port}`;
    onTestFinished(() => {
      server.close().closeAllConnections();
      rmSync(this.repo, { recursive: true, force: true, maxRetries: 3 });
    });
    return this;
  }

  /**
   * Fails the next `times` requests that match. With `after`, the request takes effect first. The status 429 stands
   * for the forge's rate limit response.
   */
  fail({ method, path = /./, status, after = false, times = 1, retryAfter = 1, location }) {
    const fault = { method, path, status, after, times, retryAfter, location };
    this.#faults.push(fault);
    return fault;
  }

  async #handleRequest(request, body) {
    const { method } = request;
    const url = new URL(request.url, this.url);
    const path = url.pathname;
    const fault = this.#faults.find(
      (candidate) => candidate.times > 0 && (candidate.method ?? method) === method && candidate.path.test(path),
    );
    if (fault) fault.times -= 1;
    const [, gitPath] = path.split(`/${PROJECT.path}.git`);
    const dispatchRequest = () =>
      gitPath ? serveGit(this, request, gitPath, body) : this.handleApiRequest(request, url, body);
    const result = fault && !fault.after ? undefined : await dispatchRequest();
    const answer = fault ? this.#createFaultResponse(fault) : result;
    this.requests.push({ method, path, status: answer.status });
    this.afterRequest();
    return answer;
  }

  #createFaultResponse({ status, retryAfter, location }) {
    if (status === 429) return this.createRateLimitResponse(retryAfter);
    const headers = { 'content-type': 'text/html', ...(location && { location }) };
    return { status, headers, body: `<html><h1>${status}</h1></html>` };
  }
}

/** Mentions are found in the rendered text, outside code. */
export function findMentions(text) {
  const html = new MarkdownIt({ html: true }).render(text);
  return html.replace(/<code\b.*?<\/code>|<!--.*?-->/gs, '').match(MENTION) ?? [];
}

export function findOr404(list, field, value) {
  const item = list.find((candidate) => String(candidate[field]) === String(value));
  if (!item) throw new HttpError(404, '404 Not found');
  return item;
}
