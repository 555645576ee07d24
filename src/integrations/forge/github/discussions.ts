// Review threads exist only in the GraphQL API.
import * as z from 'zod';
import type { Discussion, DiscussionApi } from '../forge.ts';
import type { Requester } from './requester.ts';

const COMMENT_FIELDS = 'id body state author { login ... on User { databaseId } }';
/** Costs one point of the hourly 5,000. */
const DISCUSSIONS_QUERY = `query($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviews(last: 100) { nodes { ${COMMENT_FIELDS} } }
      reviewThreads(first: 100, after: $cursor) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id isResolved path diffSide originalLine originalStartLine
          comments(last: 100) { nodes { ${COMMENT_FIELDS} originalCommit { oid } pullRequestReview { state } } }
        }
      }
    }
  }
}`;
const REPLY_MUTATION = `mutation($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: { pullRequestReviewThreadId: $id, body: $body }) { clientMutationId }
}`;
const RESOLVE_MUTATION = 'mutation($id: ID!) { resolveReviewThread(input: { threadId: $id }) { clientMutationId } }';

const Review = z.object({
  id: z.string(),
  body: z.string(),
  state: z.string(),
  /** An app has no `databaseId`, and a deleted account is null. */
  author: z.object({ login: z.string(), databaseId: z.number().nullish() }).nullable(),
});
const ThreadComment = Review.extend({
  originalCommit: z.object({ oid: z.string() }).nullable(),
  pullRequestReview: z.object({ state: z.string() }).nullable(),
});
const ReviewThread = z.object({
  id: z.string(),
  isResolved: z.boolean(),
  path: z.string(),
  diffSide: z.string(),
  originalLine: z.number().nullable(),
  originalStartLine: z.number().nullable(),
  comments: z.object({ nodes: ThreadComment.array() }),
});
const DiscussionPage = z.object({
  reviews: z.object({ nodes: Review.array() }),
  reviewThreads: z.object({
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
    nodes: ReviewThread.array(),
  }),
});
const QueryResult = z.object({ repository: z.object({ pullRequest: DiscussionPage }) });

export function createDiscussionApi(api: Requester): DiscussionApi {
  async function listDiscussions(number: number, cursor?: string | null): Promise<Discussion[]> {
    const { repository } = await api.graphql(QueryResult, DISCUSSIONS_QUERY, { number, cursor });
    const { reviews, reviewThreads } = repository.pullRequest;
    const { hasNextPage, endCursor } = reviewThreads.pageInfo;
    return [
      ...(cursor ? [] : reviews.nodes.filter(({ body }) => body.trim()).map(convertReviewSummary)),
      ...reviewThreads.nodes.map(convertThread),
      ...(hasNextPage ? await listDiscussions(number, endCursor) : []),
    ];
  }

  return {
    listDiscussions: (number) => listDiscussions(number),
    async addDiscussionReply(_, id, body) {
      await api.graphql(z.unknown(), REPLY_MUTATION, { id, body });
    },
    async resolveDiscussion(_, id) {
      await api.graphql(z.unknown(), RESOLVE_MUTATION, { id });
    },
  };
}

const convertComment = ({ id, body, author }: z.infer<typeof Review>, isActionable: boolean) => ({
  id,
  body,
  author: { id: author?.databaseId ?? 0, username: author?.login ?? 'ghost' },
  isActionable,
});

const convertReviewSummary = (review: z.infer<typeof Review>): Discussion => ({
  id: review.id,
  isThread: false,
  isResolved: false,
  comments: [convertComment(review, ['CHANGES_REQUESTED', 'COMMENTED'].includes(review.state))],
});

function convertThread(thread: z.infer<typeof ReviewThread>): Discussion {
  const { id, isResolved, path, comments } = thread;
  // The lines of the left side are those of the base.
  const lines = thread.diffSide === 'RIGHT' && {
    line: thread.originalLine ?? undefined,
    start_line: thread.originalStartLine ?? undefined,
  };
  return {
    id,
    isThread: true,
    isResolved,
    location: { path, commit: comments.nodes[0]?.originalCommit?.oid, ...lines },
    // A personal token also sees the unsubmitted review of its owner.
    comments: comments.nodes.map((comment) =>
      convertComment(comment, comment.state === 'SUBMITTED' && comment.pullRequestReview?.state !== 'DISMISSED'),
    ),
  };
}
