import { Send, Trash2 } from 'lucide-react';
import { escapeControlCharacters } from '../../../src/lib/text.ts';
import type { Run } from '../../api/client.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { Button } from '../../components/button.tsx';
import { EnvironmentNotice } from '../../components/environment-notice.tsx';
import { TextArea } from '../../components/form.tsx';
import { useMessages } from '../../messages/language.tsx';
import { type FollowupScope, useFollowupDraft } from './followup-draft.ts';
import { formatLines } from './review-state.ts';

/** Sends all pending comments as one follow-up. */
export function FollowupDialog({ run, ...scope }: FollowupScope & { run: Run }) {
  const messages = useMessages();
  const { message, setMessage, comments, removeComments, sendFollowup } = useFollowupDraft(run, scope);
  return (
    <ActionDialog
      label={messages.review.followUp(comments.length)}
      hint={messages.review.followUpHint}
      submitLabel={messages.review.send}
      icon={Send}
      variant={comments.length > 0 ? 'primary' : undefined}
      onSubmit={sendFollowup}
    >
      <TextArea
        label={messages.fields.message}
        value={message}
        onChange={(event) => setMessage(event.target.value)}
        required={comments.length === 0}
      />
      {comments.map((comment) => (
        <div key={comment.id} className="notice pending-comment">
          <code>{escapeControlCharacters(`${comment.path}:${formatLines(comment)}`)}</code>
          <Button
            variant="quiet"
            icon={Trash2}
            aria-label={messages.comments.remove}
            onClick={() => removeComments([comment])}
          />
          <p>{comment.body}</p>
        </div>
      ))}
      {run.isEnded && <EnvironmentNotice />}
    </ActionDialog>
  );
}
