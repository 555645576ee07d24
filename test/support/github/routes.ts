// Each route maps a method and one of GitHub's path templates to a handler, which gets the path's, the query's and the
// body's parameters. `R` is the repository. A handler returns only the fields that the fake models.
import { findOr404, HttpError, PROJECT } from '../fake-forge.ts';

const ROLES = { 10: 'read', 20: 'triage', 30: 'write', 40: 'maintain', 50: 'admin' };
const CONCLUSIONS = { running: null, failed: 'failure', canceled: 'cancelled' };

const serializeUser = ({ id, username }) => ({ id, login: username });
const serializeLabels = (labels) => labels.map((name) => ({ name }));
const serializeComment = ({ author, ...fields }) => ({ ...fields, user: author ? serializeUser(author) : null });
const getConclusion = ({ status }) => (status in CONCLUSIONS ? CONCLUSIONS[status] : status);

const serializeIssuable = (item) => ({
  id: item.id,
  node_id: `node-${item.id}`,
  number: item.iid,
  html_url: item.web_url,
  title: item.title,
  body: item.description || null,
  state: item.state === 'opened' ? 'open' : 'closed',
  user: serializeUser(item.author),
  labels: serializeLabels(item.labels),
});

const serializeIssue = (item) => ({ ...serializeIssuable(item), ...(item.source_branch && { pull_request: {} }) });

export const createRoutes = (store) => ({
  ...createRepositoryRoutes(store),
  ...createIssueRoutes(store),
  ...createPullRequestRoutes(store),
  ...createCheckRoutes(store),
});

function createRepositoryRoutes(store) {
  function getObject(name) {
    const { stdout: sha } = store.git('rev-parse', '--verify', '--quiet', name);
    if (!sha) throw new HttpError(404, 'Not Found');
    return { sha, type: store.git('cat-file', '-t', sha).stdout };
  }
  return {
    'GET /user'() {
      if (store.isAppToken) throw new HttpError(403, 'Resource not accessible by integration');
      return serializeUser(store.bot);
    },
    'GET /user/{account_id}': ({ account_id }) => serializeUser(findOr404(store.users, 'id', account_id)),
    'GET R': () => ({
      id: PROJECT.id,
      full_name: PROJECT.path,
      html_url: `${store.url}/${PROJECT.path}`,
      default_branch: 'main',
      ...store.settings,
    }),
    'GET R/collaborators/{username}/permission'({ username }) {
      if (store.bot.level < 30) throw new HttpError(403, 'Must have push access to view collaborator permission.');
      const level = findOr404(store.users, 'username', username).level || (store.settings.private ? 0 : 10);
      const permission = level >= 50 ? 'admin' : level >= 30 ? 'write' : level > 0 ? 'read' : 'none';
      return { permission, role_name: ROLES[level] ?? '' };
    },
    'GET R/git/ref/{ref}': ({ ref }) => ({ ref: `refs/${ref}`, object: getObject(`refs/${ref}`) }),
    'GET R/git/tags/{tag_sha}': ({ tag_sha }) => ({ object: getObject(`${tag_sha}^{}`) }),
    'GET R/branches/{branch}/protection'({ branch }) {
      const protection = store.bot.level >= 50 && store.protections[branch];
      if (!protection) throw new HttpError(404, 'Not Found');
      return {
        restrictions: { users: protection.users.map(serializeUser) },
        ...(protection.requiresReview && { required_pull_request_reviews: {} }),
      };
    },
    'GET R/branches/{branch}': ({ branch }) => ({
      name: branch,
      commit: { sha: getObject(`refs/heads/${branch}`).sha },
      protection: { enabled: branch in store.protections },
    }),
    'GET R/rulesets/{ruleset_id}': ({ ruleset_id }) => ({
      current_user_can_bypass: findOr404(store.rulesets, 'id', ruleset_id).bypass,
    }),
    'GET R/rules/branches/{branch}': ({ branch }) =>
      store.rulesets.filter((rule) => rule.branch === branch).map(({ id, type }) => ({ type, ruleset_id: id })),
  };
}

function createIssueRoutes(store) {
  const getIssuable = (number) => findOr404(store.listIssuables(), 'iid', number);
  const listComments = () => store.listIssuables().flatMap(({ notes }) => notes);
  return {
    'GET R/issues': ({ creator, labels, since = '', state = 'open' }) =>
      store
        .listIssuables()
        .filter(({ author, updatedAt }) => (!creator || author.username === creator) && updatedAt >= since)
        .filter((item) => !labels || item.labels.includes(labels))
        .map(serializeIssue)
        .filter((issue) => ['all', issue.state].includes(state))
        .sort((a, b) => b.number - a.number),
    'POST R/issues'({ title, body }) {
      if (!store.settings.has_issues) throw new HttpError(410, 'Issues has been disabled in this repository.');
      return serializeIssue(store.addIssue(title, body));
    },
    'GET R/issues/{issue_number}': ({ issue_number }) => serializeIssue(getIssuable(issue_number)),
    'GET R/issues/{issue_number}/events': ({ issue_number }) =>
      store.issueEvents.flatMap(({ issue, ...event }) => (issue === getIssuable(issue_number) ? event : [])),
    'GET R/issues/{issue_number}/comments': ({ issue_number }) => getIssuable(issue_number).notes.map(serializeComment),
    'POST R/issues/{issue_number}/comments': ({ issue_number, body }) =>
      serializeComment(store.addComment(getIssuable(issue_number), store.bot, body)),
    'PATCH R/issues/comments/{comment_id}': ({ comment_id, body }) =>
      serializeComment(store.editComment(findOr404(listComments(), 'id', comment_id), body)),
    'POST R/issues/{issue_number}/labels'({ issue_number, labels }) {
      const item = getIssuable(issue_number);
      item.labels = [...new Set([...item.labels, ...labels])];
      return serializeLabels(item.labels);
    },
    'DELETE R/issues/{issue_number}/labels/{name}'({ issue_number, name }) {
      const item = getIssuable(issue_number);
      if (!item.labels.includes(name)) throw new HttpError(404, 'Label does not exist');
      item.labels = item.labels.filter((label) => label !== name);
      return serializeLabels(item.labels);
    },
  };
}

function createPullRequestRoutes(store) {
  const getPullRequest = (number) => findOr404(store.mergeRequests, 'iid', number);
  const serializePullRequest = (request) => ({
    ...serializeIssuable(request),
    draft: request.isDraft,
    merged_at: request.state === 'merged' ? request.updatedAt : null,
    head: { ref: request.source_branch, sha: store.getHead(request) },
    base: { ref: request.target_branch },
  });
  /** A `head` without an owner is ignored. */
  const listPullRequests = ({ head = '', base, state = 'open' }) =>
    store.mergeRequests
      .filter(({ source_branch }) => !head.includes(':') || head === `lab:${source_branch}`)
      .map(serializePullRequest)
      .filter((request) => (!base || request.base.ref === base) && ['all', request.state].includes(state))
      .reverse();

  return {
    'GET R/pulls': listPullRequests,
    'POST R/pulls'({ title, body, head, base, draft = false }) {
      if (!store.findHead(head) || !store.findHead(base)) throw new HttpError(422, 'Validation Failed');
      if (listPullRequests({ head: `lab:${head}`, base }).length > 0)
        throw new HttpError(422, `A pull request already exists for lab:${head}.`);
      if (!store.git('rev-list', `${base}..${head}`).stdout)
        throw new HttpError(422, `No commits between ${base} and ${head}`);
      if (draft && !store.hasDrafts)
        throw new HttpError(422, 'Draft pull requests are not supported in this repository.');
      const fields = { title, description: body, source_branch: head, target_branch: base, isDraft: draft };
      return serializePullRequest(store.addIssuable(store.mergeRequests, 'pull', fields, store.bot));
    },
    'PATCH R/pulls/{pull_number}'({ pull_number, title, body, state }) {
      const request = getPullRequest(pull_number);
      const isReopening = state === 'open' && request.state === 'closed';
      if (isReopening && store.git('merge-base', '--is-ancestor', request.sha, request.source_branch).failed)
        throw new HttpError(422, 'state cannot be changed. The branch was force-pushed or recreated.');
      store.updateText(request, { title, description: body });
      if (state && request.state !== 'merged') {
        request.sha = state === 'closed' ? store.getHead(request) : undefined;
        request.state = state === 'closed' ? 'closed' : 'opened';
      }
      return serializePullRequest(request);
    },
    /** Failed checks that are not required do not prevent a merge, and an administrator needs no review. */
    'PUT R/pulls/{pull_number}/merge'({ pull_number, sha, merge_method: method }) {
      const request = getPullRequest(pull_number);
      const mergeableStates = ['CLEAN', 'UNSTABLE', ...(store.bot.level >= 50 ? ['BLOCKED'] : [])];
      if (sha !== store.getHead(request)) throw new HttpError(409, 'Head branch was modified.');
      if (!store.canUpdateBranch(store.bot, request.target_branch))
        throw new HttpError(405, "You're not authorized to push to this branch.");
      if (!store.mergeMethods.includes(method)) throw new HttpError(405, `The method ${method} is not allowed.`);
      if (request.state !== 'opened' || !mergeableStates.includes(store.getMergeState(request)))
        throw new HttpError(405, 'Pull Request is not mergeable');
      store.mergePullRequest(request, method);
      return { sha: request.mergeCommit, merged: true };
    },
  };
}

function createCheckRoutes(store) {
  const getRun = (id) => findOr404(store.pipelines, 'id', id);
  const serializeResult = (run) => ({
    id: run.id,
    status: run.status === 'running' ? 'in_progress' : 'completed',
    conclusion: getConclusion(run),
  });
  const serializeRun = (run) => ({
    ...serializeResult(run),
    name: 'CI',
    workflow_id: run.workflow,
    event: 'push',
    head_branch: run.ref,
    head_sha: run.sha,
    html_url: run.web_url,
    created_at: run.createdAt,
  });
  const filterByCommit = (items, commit) => items.flatMap(({ sha, ...fields }) => (sha === commit ? fields : []));

  return {
    'GET R/actions/runs': ({ head_sha }) => ({
      workflow_runs: store.pipelines
        .filter(({ sha }) => sha === head_sha)
        .map(serializeRun)
        .reverse(),
    }),
    'GET R/actions/runs/{run_id}': ({ run_id }) => serializeRun(getRun(run_id)),
    'GET R/actions/runs/{run_id}/jobs': ({ run_id }) => ({
      jobs: [{ ...serializeResult(getRun(run_id)), name: 'test' }],
    }),
    'POST R/actions/runs/{run_id}/cancel'({ run_id }) {
      if (getRun(run_id).status !== 'running') throw new HttpError(409, 'Cannot cancel a completed workflow run.');
      getRun(run_id).status = 'canceled';
    },
    'GET R/actions/jobs/{job_id}/logs'({ job_id }) {
      throw new HttpError(302, 'Found', { location: `${store.url}/signed-logs/${getRun(job_id).id}` });
    },
    /** Includes the jobs of the workflow runs of every branch at the commit. */
    'GET R/commits/{ref}/check-runs': ({ ref }) => ({
      check_runs: [
        ...filterByCommit(store.checkRuns, ref),
        ...filterByCommit(store.pipelines, ref).map((run) => ({
          ...serializeResult(run),
          name: 'test',
          app: { slug: 'github-actions' },
        })),
      ],
    }),
    /** With no statuses, the combined state is `pending`. */
    'GET R/commits/{ref}/status': ({ ref }) => ({ state: 'pending', statuses: filterByCommit(store.statuses, ref) }),
  };
}
