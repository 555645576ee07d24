import { findOr404, HttpError, PROJECT } from '../fake-forge.ts';
import { createDiscussionRoutes } from './discussions.ts';
import { createMergeRequestRoutes } from './merge-requests.ts';
import { createProtectionRoutes, summarizeProtection } from './protected-branches.ts';
import { serializeUser } from './store.ts';

/**
 * Each route is `[method and path, allowed parameters, handler]`. `P` is the project. Any other route or parameter is
 * rejected. An array result is paginated.
 */
export function createRoutes(store) {
  const getThread = (path, iid) => findOr404(path === 'issues' ? store.issues : store.mergeRequests, 'iid', iid);
  const getPipeline = (id) => findOr404(store.pipelines, 'id', id);
  const listChildren = (pipeline) => store.pipelines.filter(({ parent }) => parent === pipeline);
  const getMember = (id, predicate) => {
    const user = findOr404(store.users.filter(predicate), 'id', id);
    return { ...serializeUser(user), access_level: user.level };
  };
  return [
    ['GET /user', [], () => ({ ...serializeUser(store.bot), bot: !store.bot.isPerson })],
    ['GET P', [], () => serializeProject(store)],
    ['GET P/members/all/(\\d+)', [], (_, id) => getMember(id, ({ level }) => level > 0)],
    ['GET P/members/(\\d+)', [], (_, id) => getMember(id, ({ level, inherited }) => level > 0 && !inherited)],
    [
      'GET P/repository/(branches|tags)/([^/]+)',
      [],
      (_, kind, name) => ({
        name,
        commit: { id: store.findHead(name, kind === 'tags' ? kind : 'heads') ?? findOr404([], 'name', name) },
        ...(kind === 'branches' && summarizeProtection(store, name)),
      }),
    ],
    ...createProtectionRoutes(store),

    ['GET P/issues/(\\d+)', [], (_, iid) => getThread('issues', iid)],
    [
      'GET P/issues',
      ['author_id', 'created_after', 'labels', 'state'],
      ({ author_id, created_after = '', labels, state }) =>
        store.issues
          .filter((issue) => (!labels || issue.labels.includes(labels)) && (!state || issue.state === state))
          .filter(({ author, created_at }) => (!author_id || author.id === +author_id) && created_at >= created_after)
          .reverse(),
    ],
    [
      'GET P/issues/(\\d+)/resource_label_events',
      [],
      (_, iid) => store.issueEvents.flatMap(({ issue, ...event }) => (issue === getThread('issues', iid) ? event : [])),
    ],
    ['POST P/issues', ['title', 'description'], ({ title, description }) => store.addIssue(title, description)],

    [
      'GET P/(issues|merge_requests)/(\\d+)/notes',
      ['sort', 'order_by'],
      ({ sort }, path, iid) => getThread(path, iid).notes[sort === 'asc' ? 'slice' : 'toReversed'](),
    ],
    [
      'POST P/(issues|merge_requests)/(\\d+)/notes',
      ['body', 'internal'],
      ({ body, internal }, path, iid) => {
        const note = store.addComment(getThread(path, iid), store.bot, body, { internal });
        if (!note) throw new HttpError(202, 'Commands applied');
        return note;
      },
    ],
    [
      'PUT P/(issues|merge_requests)/(\\d+)/notes/(\\d+)',
      ['body'],
      ({ body }, path, iid, id) => {
        const note = findOr404(getThread(path, iid).notes, 'id', id);
        if (note.author.id !== store.bot.id) throw new HttpError(403, '403 Forbidden');
        return store.editComment(note, body);
      },
    ],

    ...createMergeRequestRoutes(store, (iid) => getThread('merge_requests', iid)),
    ...createDiscussionRoutes(store, (iid) => getThread('merge_requests', iid)),

    [
      'GET P/pipelines',
      ['ref', 'sha', 'source'],
      (filter) =>
        store.pipelines
          .filter(({ parent }) => !parent)
          .filter((candidate) =>
            ['ref', 'sha', 'source'].every((key) => !filter[key] || candidate[key] === filter[key]),
          )
          .reverse(),
    ],
    ['GET P/pipelines/(\\d+)', [], (_, id) => getPipeline(id)],
    ['POST P/pipelines/(\\d+)/cancel', [], (_, id) => Object.assign(getPipeline(id), { status: 'canceled' })],
    // A pipeline with children has only their trigger jobs. Any other has one job, which shares its id.
    [
      'GET P/pipelines/(\\d+)/jobs',
      ['scope'],
      ({ scope }, id) =>
        [getPipeline(id)]
          .filter((pipeline) => (!scope || pipeline.status === scope) && listChildren(pipeline).length === 0)
          .map(({ id, status, allowFailure = false }) => ({ id, name: 'test', status, allow_failure: allowFailure })),
    ],
    [
      'GET P/pipelines/(\\d+)/bridges',
      [],
      (_, id) =>
        listChildren(getPipeline(id)).map(({ id, status }) => ({
          id: -id,
          name: 'trigger',
          status,
          downstream_pipeline: { id, status, project_id: PROJECT.id },
        })),
    ],
    [
      'GET P/repository/commits/(\\w+)',
      [],
      (_, sha) => ({ id: sha, parent_ids: store.git('rev-parse', `${sha}^@`).stdout.split('\n') }),
    ],
    ['GET P/jobs/(\\d+)/trace', [], (_, id) => getPipeline(id).log],
  ];
}

export const serializeProject = ({ url }) => ({
  id: PROJECT.id,
  path_with_namespace: PROJECT.path,
  web_url: `${url}/${PROJECT.path}`,
  default_branch: 'main',
});
