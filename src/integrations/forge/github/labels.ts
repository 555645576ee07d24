import * as z from 'zod';
import type { LabelApi } from '../forge.ts';
import { timestampSchema } from '../transport.ts';
import type { Requester } from './requester.ts';
import { Author, Issue } from './schemas.ts';

const IssueEvent = z.object({
  id: z.number(),
  event: z.string(),
  actor: Author,
  created_at: timestampSchema,
  label: z.object({ name: z.string().nullable() }).optional(),
});
const EDIT_QUERY = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } }
}`;
const EditQueryResult = z.object({
  repository: z.object({ issue: z.object({ lastEditedAt: timestampSchema.nullable() }) }),
});

export function createLabelApi(api: Requester): LabelApi {
  const listEvents = (number: number) => api.list(IssueEvent, `issues/${number}/events`);

  return {
    listLabelledIssues: async (label) =>
      (await api.list(Issue, 'issues', { labels: label })).filter(({ isPullRequest }) => !isPullRequest),

    async findLabelEvent(number, name) {
      // Label names ignore case.
      const event = (await listEvents(number)).findLast(
        ({ event, label }) => event === 'labeled' && label?.name?.toLowerCase() === name.toLowerCase(),
      );
      return event && { id: event.id, actor: event.actor, createdAt: event.created_at };
    },

    async findLastEditTime(number) {
      const { lastEditedAt } = (await api.graphql(EditQueryResult, EDIT_QUERY, { number })).repository.issue;
      const renamedAt = (await listEvents(number)).findLast(({ event }) => event === 'renamed')?.created_at;
      return Math.max(lastEditedAt ?? 0, renamedAt ?? 0) || undefined;
    },
  };
}
