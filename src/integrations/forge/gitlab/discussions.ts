import type { Gitlab } from '@gitbeaker/rest';
import * as z from 'zod';
import { escapeSlashCommands } from '../escape.ts';
import type { Discussion, DiscussionApi } from '../forge.ts';
import { PAGE_SIZE, parseResponse } from '../transport.ts';
import { User } from './schemas.ts';

const lineSchema = z.number().nullish();
const Position = z.object({
  head_sha: z.string().nullish(),
  new_path: z.string().nullish(),
  new_line: lineSchema,
  line_range: z.object({ start: z.object({ new_line: lineSchema }) }).nullish(),
});
const DiscussionNote = z.object({
  id: z.number(),
  body: z.string(),
  author: User,
  system: z.boolean(),
  internal: z.boolean().nullish(),
  resolved: z.boolean().nullish(),
  position: Position.nullish(),
});
const GitlabDiscussion = z.object({ id: z.string(), individual_note: z.boolean(), notes: DiscussionNote.array() });

export function createDiscussionApi({ MergeRequestDiscussions }: Gitlab, projectId: string): DiscussionApi {
  return {
    async listDiscussions(number) {
      const response = MergeRequestDiscussions.all(projectId, number, { perPage: PAGE_SIZE });
      const discussions = await parseResponse(GitlabDiscussion.array(), response);
      return discussions.filter((discussion) => !discussion.individual_note).map(convertDiscussion);
    },
    async addDiscussionReply(number, id, body) {
      await MergeRequestDiscussions.addNote(projectId, number, id, escapeSlashCommands(body));
    },
    async resolveDiscussion(number, id) {
      await MergeRequestDiscussions.resolve(projectId, number, id, true);
    },
  };
}

function convertDiscussion({ id, notes }: z.infer<typeof GitlabDiscussion>): Discussion {
  // An agent could repeat the text of an internal note in public.
  const publicNotes = notes.filter(({ system, internal }) => !system && !internal);
  const position = publicNotes[0]?.position;
  return {
    id,
    isThread: true,
    isResolved: publicNotes.every(({ resolved }) => resolved),
    location: position?.new_path
      ? {
          path: position.new_path,
          line: position.new_line ?? undefined,
          start_line: position.line_range?.start.new_line ?? undefined,
          commit: position.head_sha ?? undefined,
        }
      : undefined,
    comments: publicNotes.map(({ id, body, author }) => ({ id: String(id), body, author, isActionable: true })),
  };
}
