// The GraphQL resolvers of reviews and their threads.
const serializeAuthor = ({ id, username, isApp }) => ({
  __typename: isApp ? 'Bot' : 'User',
  login: username,
  databaseId: id,
});

/** GitHub requires a page size of at most 100. A cursor is an index here. */
const createConnection =
  (items) =>
  ({ first, last, after }) => {
    if (!((first ?? last) <= 100)) throw new Error('A connection needs a `first` or `last` of at most 100');
    const start = first ? Number(after ?? 0) : Math.max(0, items.length - last);
    const end = start + (first ?? last);
    return { nodes: items.slice(start, end), pageInfo: { hasNextPage: end < items.length, endCursor: String(end) } };
  };

/** An unsubmitted review is visible only to its author. */
export function resolveReviews(store, request) {
  const isVisible = ({ state, author }) => state !== 'PENDING' || author === store.bot;
  const serializeThread = ({ id, isResolved, path, line, commit, notes }) => ({
    id,
    isResolved,
    path,
    diffSide: 'RIGHT',
    originalLine: line,
    comments: createConnection(
      notes
        .filter(({ review }) => isVisible(review))
        .map(({ id, body, author, review }) => ({
          id,
          body,
          author: serializeAuthor(author),
          state: review.state === 'PENDING' ? 'PENDING' : 'SUBMITTED',
          originalCommit: { oid: commit },
          pullRequestReview: { state: review.state },
        })),
    ),
  });
  const reviews = store.reviews.filter((review) => review.request === request && isVisible(review));
  const threads = store.threads.filter((thread) => thread.request === request && isVisible(thread.notes[0].review));
  return {
    reviews: createConnection(reviews.map((review) => ({ ...review, author: serializeAuthor(review.author) }))),
    reviewThreads: createConnection(threads.map(serializeThread)),
  };
}
