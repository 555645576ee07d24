// Queries run against GitHub's published GraphQL schema, which validates them and types their results.
import { createRequire } from 'node:module';
import { PROJECT } from '../fake-forge.ts';
import { resolveReviews } from './reviews.ts';

const require = createRequire(import.meta.url);
const { buildClientSchema, graphql } = require('graphql');
let schema: object | undefined;

/** An error that GitHub reports in a 200, with a `type`. */
export class GraphqlError extends Error {
  constructor(type, message) {
    super(message);
    this.type = type;
  }
}

/** Throws for an invalid request, and for one that needs a field that the fake does not model. */
export async function executeGraphql(store, { query, variables }) {
  schema ??= buildClientSchema((await import('@octokit/graphql-schema')).schema.json, { assumeValid: true });
  const { data, errors } = await graphql({
    schema,
    source: query,
    variableValues: variables,
    rootValue: createRootValue(store),
  });
  const violation = errors?.find(({ originalError }) => !(originalError instanceof GraphqlError));
  if (violation) throw violation;
  return { data, errors: errors?.map(({ message, originalError }) => ({ type: originalError.type, message })) };
}

function createRootValue(store) {
  function getPullRequest(predicate) {
    const request = store.mergeRequests.find(predicate);
    if (!request) throw new GraphqlError('NOT_FOUND', 'Could not resolve to a PullRequest.');
    return request;
  }
  function getThread(id) {
    const thread = store.threads.find((candidate) => candidate.id === id);
    if (!thread) throw new GraphqlError('NOT_FOUND', `Could not resolve to a node with the global id of '${id}'`);
    return thread;
  }
  const createDraftMutation =
    (isDraft) =>
    ({ input }) => {
      if (isDraft && !store.hasDrafts)
        throw new GraphqlError('UNPROCESSABLE', 'Draft pull requests are not supported in this repository.');
      getPullRequest(({ id }) => `node-${id}` === input.pullRequestId).isDraft = isDraft;
      return {};
    };
  return {
    viewer: { login: store.bot.username, databaseId: store.bot.id },
    repository({ owner, name }) {
      if (`${owner}/${name}` !== PROJECT.path)
        throw new GraphqlError('NOT_FOUND', 'Could not resolve to a Repository.');
      return {
        mergeCommitAllowed: store.mergeMethods.includes('merge'),
        squashMergeAllowed: store.mergeMethods.includes('squash'),
        rebaseMergeAllowed: store.mergeMethods.includes('rebase'),
        pullRequest: ({ number }) =>
          resolvePullRequest(
            store,
            getPullRequest(({ iid }) => iid === number),
          ),
        issue: ({ number }) => ({ lastEditedAt: store.issues.find(({ iid }) => iid === number).lastEditedAt }),
        ref: ({ qualifiedName }) => ({
          refUpdateRule: { viewerCanPush: store.canUpdateBranch(store.bot, qualifiedName.replace('refs/heads/', '')) },
        }),
      };
    },
    addPullRequestReviewThreadReply({ input }) {
      store.addThreadReply(getThread(input.pullRequestReviewThreadId), store.bot, input.body);
      return {};
    },
    resolveReviewThread({ input }) {
      getThread(input.threadId).isResolved = true;
      return {};
    },
    markPullRequestReadyForReview: createDraftMutation(false),
    convertPullRequestToDraft: createDraftMutation(true),
  };
}

function resolvePullRequest(store, request) {
  const checksState = store.getChecksState(request);
  return {
    id: `node-${request.id}`,
    number: request.iid,
    ...resolveReviews(store, request),
    url: request.web_url,
    title: request.title,
    body: request.description,
    state: { opened: 'OPEN', closed: 'CLOSED', merged: 'MERGED' }[request.state],
    isDraft: request.isDraft,
    headRefName: request.source_branch,
    headRefOid: store.getHead(request),
    baseRefName: request.target_branch,
    mergeStateStatus: () => store.getMergeState(request),
    reviewDecision: store.protections[request.target_branch]?.requiresReview ? 'REVIEW_REQUIRED' : null,
    mergeCommit: request.mergeCommit && { oid: request.mergeCommit },
    commits: { nodes: [{ commit: { statusCheckRollup: checksState && { state: checksState } } }] },
    closingIssuesReferences: {
      nodes: store.listIssuesClosedBy(request, true).map(({ web_url }) => ({ url: web_url })),
    },
  };
}
