import type { Forge, Issue, LabelEvent } from './forge.ts';

export interface LabelRequest {
  issue: Issue;
  event: LabelEvent;
  /** The issue's text may differ from the one that `event.actor` approved. */
  isEdited: boolean;
}

/** The open issues to which a user with write access added `label`, in an event that `isNew` accepts. Oldest first. */
export async function listLabelRequests(
  forge: Forge,
  label: string,
  isNew: (event: LabelEvent) => boolean,
  canWrite: (userId: number) => Promise<boolean>,
): Promise<LabelRequest[]> {
  const requests = [];
  for (const { number } of await forge.listLabelledIssues(label)) {
    const event = await forge.findLabelEvent(number, label);
    if (!event || !isNew(event) || !(await canWrite(event.actor.id))) continue;
    // The text is read between the event and the edit time, so it is that of the event unless an edit is reported.
    const issue = await forge.getIssue(number);
    const editedAt = await forge.findLastEditTime(number);
    requests.push({ issue, event, isEdited: editedAt !== undefined && editedAt >= event.createdAt });
  }
  return requests.sort((a, b) => a.event.id - b.event.id);
}
