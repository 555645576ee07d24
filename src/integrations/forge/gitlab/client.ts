import { Gitlab } from '@gitbeaker/rest';
import { ignoreNotFound } from '../errors.ts';
import { escapeSlashCommands } from '../escape.ts';
import type { ClientOptions, Comment, Forge, ForgeProvider, Thread } from '../forge.ts';
import { createGitAccess, memoizeAsync, PAGE_SIZE, parseResponse } from '../transport.ts';
import { createDiscussionApi } from './discussions.ts';
import { createLabelApi } from './labels.ts';
import { createMergeRequestApi } from './merge-requests.ts';
import { createPipelineApi } from './pipelines.ts';
import { DEVELOPER_ACCESS_LEVEL, isBranchActionAllowed } from './protected-branches.ts';
import { createRequester } from './requester.ts';
import { CurrentUser, Issue, Member, Note, NotePage, Project, Ref } from './schemas.ts';

const NEWEST_FIRST = { perPage: PAGE_SIZE, sort: 'desc', orderBy: 'created_at', showExpanded: true } as const;

export function createGitlabClient(
  provider: ForgeProvider,
  { url, project: projectId, token, env }: ClientOptions,
): Forge {
  const requesterFn = createRequester(url, token, env);
  const api = new Gitlab({ host: url, token, requesterFn, rateLimits: {}, queryTimeout: null });
  const getCurrentUser = memoizeAsync(() => parseResponse(CurrentUser, api.Users.showCurrentUser()));
  const getProject = memoizeAsync(() => parseResponse(Project, api.Projects.show(projectId)));
  const getNotesApi = ({ kind }: Thread) => (kind === 'issue' ? api.IssueNotes : api.MergeRequestNotes);

  async function getAccessLevel(userId: number): Promise<number> {
    const member = parseResponse(Member, api.ProjectMembers.show(projectId, userId, { includeInherited: true }));
    return (await member.catch(ignoreNotFound))?.access_level ?? 0;
  }

  return {
    provider,
    getCurrentUser,
    getProject,
    async getPermission(userId) {
      const accessLevel = await getAccessLevel(userId);
      return accessLevel >= DEVELOPER_ACCESS_LEVEL ? 'write' : accessLevel > 0 ? 'read' : 'none';
    },
    isAllowed: async (userId, action) =>
      isBranchActionAllowed(api, projectId, { userId, accessLevel: await getAccessLevel(userId) }, action),

    getIssue: (number) => parseResponse(Issue, api.Issues.show(number, { projectId })),
    async listOwnIssuesSince(time) {
      const filter = {
        projectId,
        authorId: (await getCurrentUser()).id,
        createdAfter: new Date(time).toISOString(),
        perPage: PAGE_SIZE,
      };
      return parseResponse(Issue.array(), api.Issues.all(filter));
    },
    createIssue: ({ title, description }) =>
      parseResponse(Issue, api.Issues.create(projectId, title, { description: escapeSlashCommands(description) })),

    async listComments(thread, afterId = 0) {
      const commentsById = new Map<number, Comment>();
      // Pages are newest first, so a note created between two requests causes a duplicate, never a gap.
      for (let page = 1; page > 0; ) {
        const { data, paginationInfo } = await parseResponse(
          NotePage,
          getNotesApi(thread).all(projectId, thread.number, { ...NEWEST_FIRST, page }),
        );
        for (const note of data) if (note.id > afterId) commentsById.set(note.id, note);
        page = data.some(({ id }) => id <= afterId) ? 0 : (paginationInfo.next ?? 0);
      }
      return [...commentsById.values()].sort((a, b) => a.id - b.id);
    },
    addComment: (thread, body, { isInternal } = {}) =>
      parseResponse(
        Note,
        getNotesApi(thread).create(projectId, thread.number, escapeSlashCommands(body), { internal: isInternal }),
      ),
    async editComment(thread, id, body) {
      await getNotesApi(thread).edit(projectId, thread.number, id, { body: escapeSlashCommands(body) });
    },

    getGitAccess: async () => createGitAccess(url, (await getProject()).path, `oauth2:${token}`),
    findBranchHead: async (branch) =>
      (await parseResponse(Ref, api.Branches.show(projectId, branch)).catch(ignoreNotFound))?.commit.id,
    findTagCommit: async (tag) =>
      (await parseResponse(Ref, api.Tags.show(projectId, tag)).catch(ignoreNotFound))?.commit.id,

    ...createMergeRequestApi(api, projectId),
    ...createDiscussionApi(api, projectId),
    ...createLabelApi(api, projectId),
    ...createPipelineApi(api, projectId),
  };
}
