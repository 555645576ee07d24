import * as z from 'zod';
import { escapeCommitText } from '../../../engine/commit-message.ts';
import { truncateText } from '../../../lib/text.ts';
import { ForgeError, ignoreNotFound } from '../errors.ts';
import type { Forge, MergeRequestApi, MergeRequestFields } from '../forge.ts';
import { type MergeStatus, runGuardedMerge } from '../guarded-merge.ts';
import { parseResponse } from '../transport.ts';
import type { Requester } from './requester.ts';
import { PullRequest } from './schemas.ts';

const MERGE_QUERY = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    merge: mergeCommitAllowed
    squash: squashMergeAllowed
    rebase: rebaseMergeAllowed
    pullRequest(number: $number) {
      state isDraft headRefOid baseRefName mergeStateStatus reviewDecision
      mergeCommit { oid }
      commits(last: 1) { nodes { commit { statusCheckRollup { state } } } }
      closingIssuesReferences(first: 1) { nodes { url } }
    }
  }
}`;

const CommitChecks = z.object({ commit: z.object({ statusCheckRollup: z.object({ state: z.string() }).nullable() }) });
const MergeState = z.object({
  state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
  isDraft: z.boolean(),
  headRefOid: z.string(),
  baseRefName: z.string(),
  mergeStateStatus: z.string(),
  reviewDecision: z.string().nullable(),
  mergeCommit: z.object({ oid: z.string() }).nullable(),
  commits: z.object({ nodes: CommitChecks.array() }),
  closingIssuesReferences: z.object({ nodes: z.object({ url: z.string() }).array() }),
});
const MergeQueryResult = z.object({
  repository: z.object({ merge: z.boolean(), squash: z.boolean(), rebase: z.boolean(), pullRequest: MergeState }),
});

export function createPullRequestApi(api: Requester, getProject: Forge['getProject']): MergeRequestApi {
  // Without the owner, the filter is ignored.
  const queryPullRequests = async (branch: string, filter: Record<string, string>) =>
    api.list(PullRequest, 'pulls', { head: `${(await getProject()).path.split('/')[0]}:${branch}`, ...filter });

  async function addLabels({ number, labels: existingLabels }: z.infer<typeof PullRequest>, labels: string[]) {
    if (labels.some((label) => !existingLabels.includes(label)))
      await api.write('POST', `issues/${number}/labels`, { labels });
  }

  async function createPullRequest(head: string, base: string, fields: MergeRequestFields) {
    const body = { ...formatTextFields(fields), head, base, draft: fields.isDraft };
    try {
      return await parseResponse(PullRequest, api.write('POST', 'pulls', body));
    } catch (error) {
      if (fields.isDraft && isDraftUnsupported(error))
        return parseResponse(PullRequest, api.write('POST', 'pulls', { ...body, draft: false }));
      const mayBeDuplicate = error instanceof ForgeError && error.status === 422;
      const [existing] = mayBeDuplicate ? await queryPullRequests(head, { base, state: 'open' }) : [];
      if (!existing) throw error;
      return existing;
    }
  }

  return {
    listMergeRequests: (branch) => queryPullRequests(branch, { state: 'all' }),

    async openMergeRequest(branch, target, fields) {
      const request = await createPullRequest(branch, target, fields);
      await addLabels(request, fields.labels);
      return request;
    },

    async updateMergeRequest(number, { isOpen, removedLabels, ...fields }) {
      const state = isOpen === undefined ? undefined : isOpen ? 'open' : 'closed';
      const response = api.write('PATCH', `pulls/${number}`, { ...formatTextFields(fields), state });
      const request = await parseResponse(PullRequest, response);
      await addLabels(request, fields.labels);
      for (const label of removedLabels.filter((name) => request.labels.includes(name)))
        await api.write('DELETE', `issues/${number}/labels/${encodeURIComponent(label)}`).catch(ignoreNotFound);
      if (request.state !== 'open' || request.isDraft === fields.isDraft) return;
      const name = fields.isDraft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview';
      const mutation = `mutation($id: ID!) { ${name}(input: { pullRequestId: $id }) { clientMutationId } }`;
      await api.graphql(z.unknown(), mutation, { id: request.nodeId }).catch((error) => {
        if (!isDraftUnsupported(error)) throw error;
      });
    },

    merge(number, commit, target) {
      const readRepository = async () => (await api.graphql(MergeQueryResult, MERGE_QUERY, { number })).repository;
      async function requestMerge(): Promise<unknown> {
        const repository = await readRepository();
        const methods = (['merge', 'squash', 'rebase'] as const).filter((method) => repository[method]);
        for (const method of methods) {
          try {
            return await api.write('PUT', `pulls/${number}/merge`, { sha: commit, merge_method: method });
          } catch (error) {
            // A branch's rules may forbid a method that the repository allows.
            if (!(error instanceof ForgeError) || error.status !== 405 || method === methods.at(-1)) throw error;
          }
        }
      }
      const operations = {
        reference: `#${number}`,
        readStatus: async () => toMergeStatus((await readRepository()).pullRequest),
        findClosedIssue: async () => (await readRepository()).pullRequest.closingIssuesReferences.nodes[0]?.url,
        requestMerge,
      };
      return runGuardedMerge(operations, commit, target);
    },
  };
}

/** GitHub would merge an `UNSTABLE` pull request, and for an administrator a `BLOCKED` one. Neither is ready. */
function toMergeStatus(request: z.infer<typeof MergeState>): MergeStatus {
  const status = request.isDraft ? 'DRAFT' : request.mergeStateStatus;
  const checks = request.commits.nodes[0]?.commit.statusCheckRollup?.state;
  const awaitsChecks = ['UNSTABLE', 'BLOCKED'].includes(status) && ['PENDING', 'EXPECTED'].includes(checks ?? '');
  const isReady = ['CLEAN', 'HAS_HOOKS'].includes(status);
  return {
    state: ({ OPEN: 'open', CLOSED: 'closed', MERGED: 'merged' } as const)[request.state],
    head: request.headRefOid,
    targetBranch: request.baseRefName,
    mergeCommit: request.mergeCommit?.oid ?? request.headRefOid,
    readiness: isReady ? 'ready' : awaitsChecks || status === 'UNKNOWN' ? 'pending' : 'blocked',
    reason: [status, request.reviewDecision, checks && `checks: ${checks}`].filter(Boolean).join(', ').toLowerCase(),
  };
}

/** Some plans have no drafts in private repositories. */
const isDraftUnsupported = (error: unknown): boolean =>
  error instanceof ForgeError && error.status === 422 && /draft.*not supported/i.test(error.message);

/** The title is escaped because merge commits quote it. */
const formatTextFields = ({ title, description, currentTitle }: MergeRequestFields & { currentTitle?: string }) => ({
  title: currentTitle ?? truncateText(escapeCommitText(title), 255),
  body: description,
});
