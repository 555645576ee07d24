import type { Gitlab } from '@gitbeaker/rest';
import * as z from 'zod';
import type { LabelApi } from '../forge.ts';
import { PAGE_SIZE, parseResponse, timestampSchema } from '../transport.ts';
import { Issue, Note, User } from './schemas.ts';

/** The REST API reports an edit only as a system note, which newer releases wrap in HTML. */
const EDIT_NOTE = /^(<[^>]+>)*changed (the description|title)/;

/** A deleted user or label is null. */
const LabelEvent = z.object({
  id: z.number(),
  action: z.string(),
  created_at: timestampSchema,
  user: User.nullish(),
  label: z.object({ name: z.string() }).nullish(),
});

export const createLabelApi = (api: Gitlab, projectId: string): LabelApi => ({
  listLabelledIssues: (label) =>
    parseResponse(Issue.array(), api.Issues.all({ projectId, labels: label, state: 'opened', perPage: PAGE_SIZE })),

  async findLabelEvent(number, name) {
    const response = api.IssueLabelEvents.all(projectId, number, { perPage: PAGE_SIZE });
    const [event] = (await parseResponse(LabelEvent.array(), response))
      .filter(({ action, label }) => action === 'add' && label?.name === name)
      .sort((a, b) => b.id - a.id);
    return event?.user ? { id: event.id, actor: event.user, createdAt: event.created_at } : undefined;
  },

  async findLastEditTime(number) {
    const notes = await parseResponse(Note.array(), api.IssueNotes.all(projectId, number, { perPage: PAGE_SIZE }));
    const edits = notes.filter(({ isSystem, body }) => isSystem && EDIT_NOTE.test(body));
    return Math.max(0, ...edits.map(({ createdAt }) => createdAt)) || undefined;
  },
});
