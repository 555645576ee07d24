import { randomUUID } from 'node:crypto';
import { openForge } from '../../../src/integrations/forge/open.ts';
import { HttpError, PROJECT } from '../fake-forge.ts';
import { createRoutes, serializeProject } from './api.ts';
import { Store } from './store.ts';

/** Serves one project on loopback until the test ends. `from` is a repository to copy the initial branches from. */
export async function startFakeGitlab({ from }: { from?: string } = {}) {
  const gitlab = await new FakeGitlab().start(from);
  gitlab.config = { url: gitlab.url, project: PROJECT.path };
  return gitlab;
}

class FakeGitlab extends Store {
  id = 'gitlab';
  token = `glpat-${randomUUID()}`;
  env = { GITLAB_TOKEN: this.token };
  projectId = PROJECT.id;
  #routes = createRoutes(this);

  /** The real client. */
  createClient = (env = {}) => openForge({ id: 'gitlab', ...this.config }, this.token, env);

  createRateLimitResponse = (retryAfter) =>
    new HttpError(429, { error: 'This endpoint has been requested too many times.' }, { 'retry-after': retryAfter });

  createNoteEvent(note, action = 'create') {
    const { id, iid, title, state, path } = this.findIssuable(note);
    const { body, author, ...fields } = note;
    const [target, type] = path === 'issues' ? ['issue', 'Issue'] : ['merge_request', 'MergeRequest'];
    return {
      object_kind: 'note',
      event_type: note.internal ? 'confidential_note' : 'note',
      user: author,
      project_id: PROJECT.id,
      project: serializeProject(this),
      [target]: { id, iid, title, state },
      object_attributes: { ...fields, note: body, action, author_id: author.id, noteable_type: type, noteable_id: id },
    };
  }

  createPipelineEvent({ id, ref, sha, status, web_url: url }) {
    const attributes = { id, ref, sha, status, url, source: 'push', variables: [] };
    return {
      object_kind: 'pipeline',
      object_attributes: attributes,
      merge_request: null,
      project: serializeProject(this),
    };
  }

  handleApiRequest({ method, headers }, url, body) {
    try {
      if (headers['private-token'] !== this.token) throw new HttpError(401, '401 Unauthorized');
      const project = new RegExp(`^/projects/(${PROJECT.id}|${encodeURIComponent(PROJECT.path)})(?=/|$)`);
      const requestLine = `${method} ${url.pathname.replace('/api/v4', '').replace(project, 'P')}`;
      const [pattern, allowedParameters, answer] =
        this.#routes.find(([candidate]) => new RegExp(`^${candidate}$`).test(requestLine)) ?? [];
      if (!answer) throw new HttpError(404, '404 Not Found');
      const parameters = { ...Object.fromEntries(url.searchParams), ...JSON.parse(body.toString() || '{}') };
      const unknownParameter = Object.keys(parameters).find(
        (key) => ![...allowedParameters, 'page', 'per_page'].includes(key),
      );
      if (unknownParameter) throw new HttpError(400, `${unknownParameter} is not modelled`);
      const result = answer(
        parameters,
        ...new RegExp(`^${pattern}$`).exec(requestLine).slice(1).map(decodeURIComponent),
      );
      return Array.isArray(result) ? paginate(result, url) : { status: method === 'POST' ? 201 : 200, body: result };
    } catch (error) {
      if (error instanceof HttpError) return error;
      throw error;
    }
  }
}

function paginate(rows, url) {
  const page = Number(url.searchParams.get('page') ?? 1);
  const pageSize = Math.min(100, Number(url.searchParams.get('per_page') ?? 20));
  url.searchParams.set('page', page + 1);
  const next = page * pageSize < rows.length ? { link: `<${url}>; rel="next"`, 'x-next-page': page + 1 } : {};
  const headers = { 'x-page': page, 'x-per-page': pageSize, 'x-next-page': '', ...next };
  return {
    status: 200,
    headers, // Notes that the user may not see are dropped after paging, so a short page need not be the last.
    body: rows.slice((page - 1) * pageSize, page * pageSize).filter(({ isHidden }) => !isHidden),
  };
}
