import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, describe, expect, test } from 'vitest';
import { createApp } from '../../src/api/http/app.ts';
import { listRoutes } from '../../src/api/http/route.ts';
import { ROUTES } from '../../src/api/http/routes.ts';
import { MAX_BODY_BYTES } from '../../src/api/http/security.ts';
import { getHomePaths } from '../../src/platform/home/paths.ts';

const TOKEN = 'the-dashboard-token';
const SECRET = 'sk-secret-0123456789';
const home = getHomePaths(mkdtempSync(join(tmpdir(), 'api-')));
const session = { id: '1', startedAt: 0, user: 'user', cwd: '/', env: { API_KEY: SECRET }, host: '127.0.0.1', port: 0 };
const app = createApp(home, session, { token: TOKEN, nonce: 'nonce', reconnectKey: 'the-reconnect-key' });
afterAll(() => rmSync(home.root, { recursive: true }));

const sendRequest = (path, options = {}) =>
  app.request(new URL(path, 'http://127.0.0.1:7000').href, {
    ...options,
    headers: { Authorization: `Bearer ${TOKEN}`, ...options.headers },
  });
const postJson = (path, body) => sendRequest(path, { method: 'POST', body: JSON.stringify(body) });
const readError = async (response) => ({ status: response.status, ...(await response.json()).error });

describe('access', () => {
  test.each(['', 'Bearer wrong', TOKEN])('every route rejects the Authorization header %j', async (header) => {
    const otherRoutes = ['/api/openapi.json', '/api/reconnect-key'].map((path) => ({ method: 'GET', path }));
    for (const { method, path } of [...listRoutes(ROUTES), ...otherRoutes])
      expect((await sendRequest(path, { method, headers: { Authorization: header } })).status, path).toBe(401);
  });

  test.each([
    ['http://localhost:9000/api/runs', 200],
    ['http://[::1]:7000/api/runs', 200],
    ['http://other.example/api/runs', 403],
    ['http://127.0.0.1.other.example/', 403],
  ])('the host of %s gets %d', async (url, status) => {
    expect((await sendRequest(url)).status).toBe(status);
  });

  test.each([
    ['http://127.0.0.1:7000', 200],
    ['http://127.0.0.1:7001', 403],
    ['null', 403],
  ])('the origin %s gets %d', async (origin, status) => {
    expect((await sendRequest('/api/runs', { headers: { Origin: origin } })).status).toBe(status);
  });

  test('the content security policy allows nothing inline and no other origin', async () => {
    const policy = (await sendRequest('/api/runs')).headers.get('Content-Security-Policy');
    expect(policy).toContain("default-src 'none'; script-src 'self';");
    expect(policy).not.toMatch(/unsafe|\*|http/);
  });
});

describe('input', () => {
  test('a body over the limit is rejected', async () => {
    const response = await postJson('/api/runs', { objective: 'x'.repeat(MAX_BODY_BYTES) });
    expect(await readError(response)).toMatchObject({ status: 413, code: 'body_too_large' });
  });

  test.each(['{', '[]', '{"command":"explode"}'])('the body %s is invalid', async (body) => {
    const response = await sendRequest('/api/runs/a/controls', { method: 'POST', body });
    expect(await readError(response)).toMatchObject({ status: 400, code: 'invalid_input' });
  });

  test.each([
    ['/api/runs', { objective: 'Work', file: 'goal.md' }, 'file'],
    ['/api/runs', { objective: 'Work', sandbox: false }, 'sandbox'],
    ['/api/runs/a/controls', { command: 'resume', config: 'other.yaml' }, 'config'],
    ['/api/runs/a/controls', { command: 'replan', message: 'Why', plan: 'plan.json' }, 'plan'],
  ])('%s rejects %j', async (path, body, key) => {
    expect(await readError(await postJson(path, body))).toMatchObject({
      status: 400,
      message: expect.stringContaining(key),
    });
  });

  test('a run id cannot name a directory outside the home', async () => {
    expect(await readError(await sendRequest('/api/runs/..%2F..'))).toMatchObject({
      status: 404,
      code: 'run_not_found',
    });
  });

  test('an error message has its secrets masked', async () => {
    const { message } = await readError(await postJson('/api/runs', { objective: 'Work', [SECRET]: 1, [TOKEN]: 1 }));
    expect(message.match(/\*{8}/g)).toHaveLength(2);
  });
});

describe('the OpenAPI document', () => {
  const readPaths = async () => (await (await sendRequest('/api/openapi.json')).json()).paths;

  test('declares the parameters of the path and of the query', async () => {
    expect((await readPaths())['/api/runs/{id}/events'].get.parameters).toMatchObject([
      { name: 'id', in: 'path', required: true },
      { name: 'after', in: 'query', required: false, schema: { type: 'integer' } },
    ]);
  });

  test("has a schema that validates each control's body", async () => {
    const { schema } = (await readPaths())['/api/runs/{id}/controls'].post.requestBody.content['application/json'];
    const validate = new Ajv2020().compile(schema);
    expect(validate({ command: 'revert', task: 'T001' })).toBe(true);
    expect(validate({ command: 'revert' })).toBe(false);
  });
});
