import * as z from 'zod';
import { createPermanentError, ignoreNotFound } from '../errors.ts';
import type { ClientOptions, Forge, ForgeProvider } from '../forge.ts';
import { createGitAccess, memoizeAsync, parseResponse } from '../transport.ts';
import { createChecksApi } from './checks.ts';
import { createDiscussionApi } from './discussions.ts';
import { createLabelApi } from './labels.ts';
import { createPermissionsApi } from './permissions.ts';
import { createPullRequestApi } from './pull-requests.ts';
import { createRequester, encodeRef, type Requester } from './requester.ts';
import { Comment, GitRef, Issue, Repository, User } from './schemas.ts';

const Viewer = z.object({ viewer: z.object({ login: z.string(), databaseId: z.number() }) });

export function createGithubClient(provider: ForgeProvider, options: ClientOptions): Forge {
  const api = createRequester(options);
  const getCurrentUser = memoizeAsync(() => readCurrentUser(api));
  const getProject = memoizeAsync(() => api.get(Repository, ''));

  async function findRefCommit(ref: string): Promise<string | undefined> {
    // An empty repository answers 409.
    let target = await api
      .get(GitRef, `git/ref/${encodeRef(ref)}`)
      .catch((error) => (error.status === 409 ? undefined : ignoreNotFound(error)));
    while (target?.object.type === 'tag') target = await api.get(GitRef, `git/tags/${target.object.sha}`);
    return target?.object.sha;
  }

  return {
    provider,
    getCurrentUser,
    getProject,
    ...createPermissionsApi(api, getCurrentUser, getProject),

    async getIssue(number) {
      const issue = await api.get(Issue, `issues/${number}`);
      if (issue.isPullRequest) throw createPermanentError(`#${number} is a pull request, not an issue.`);
      return issue;
    },
    async listOwnIssuesSince(time) {
      const query = { creator: (await getCurrentUser()).username, state: 'all', since: new Date(time).toISOString() };
      return (await api.list(Issue, 'issues', query)).filter(({ isPullRequest }) => !isPullRequest);
    },
    createIssue: ({ title, description: body }) => parseResponse(Issue, api.write('POST', 'issues', { title, body })),

    // `since` would change the URL, and so defeat conditional requests.
    listComments: async ({ number }, afterId = 0) =>
      (await api.list(Comment, `issues/${number}/comments`)).filter(({ id }) => id > afterId),
    async addComment({ number }, body, { isInternal } = {}) {
      if (isInternal) throw createPermanentError('GitHub has no internal comments.');
      return parseResponse(Comment, api.write('POST', `issues/${number}/comments`, { body }));
    },
    async editComment(_, id, body) {
      await api.write('PATCH', `issues/comments/${id}`, { body });
    },

    getGitAccess: async () =>
      createGitAccess(options.url, (await getProject()).path, `x-access-token:${options.token}`),
    findBranchHead: (branch) => findRefCommit(`heads/${branch}`),
    findTagCommit: (tag) => findRefCommit(`tags/${tag}`),

    ...createPullRequestApi(api, getProject),
    ...createDiscussionApi(api),
    ...createLabelApi(api),
    ...createChecksApi(api, `${options.url}/${options.project}`),
  };
}

async function readCurrentUser(api: Requester): ReturnType<Forge['getCurrentUser']> {
  // An app's token, such as that of an Actions job, may not read `/user`.
  const user = await api.get(User, '/user').catch((error) => {
    if (error.status !== 403 || !error.isPermanent) throw error;
  });
  if (user) return { ...user, isPerson: true };
  const { viewer } = await api.graphql(Viewer, 'query { viewer { login databaseId } }');
  return { id: viewer.databaseId, username: viewer.login, isPerson: false };
}
