import { useEffect } from 'react';
import { callApi, type Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { createRandomId } from '../../api/random-id.ts';
import { useShowToast } from '../../components/toast.tsx';
import { useRunStorage } from '../../hooks.ts';
import { useMessages } from '../../messages/language.tsx';
import { type PendingComment, usePendingComments, useReviewedCommit } from './review-state.ts';

const MAX_UNCONFIRMED_REQUESTS = 5;

export interface FollowupScope {
  repo: string;
  task?: string;
  /** Becomes the start of "since my last review" once the follow-up is recorded. */
  reviewedCommit?: string;
}

/** A request whose response has not arrived. The run may have recorded it nonetheless. */
interface UnconfirmedRequest {
  requestId: string;
  content: { task?: string; message: string; comments: PendingComment[] };
  reviewedCommit?: string;
}

/** The next follow-up. Its requests are stored, so that no lost response, reload or second tab sends it twice. */
export function useFollowupDraft(run: Run, { repo, task, reviewedCommit }: FollowupScope) {
  const { fields } = useMessages();
  const showToast = useShowToast();
  const { comments: allComments, removeComments } = usePendingComments(run, repo);
  const comments = allComments.filter(({ body }) => body.trim() !== '');
  const [message, setMessage] = useRunStorage(run, `message ${repo}`, '');
  const [requests, setRequests] = useRunStorage<UnconfirmedRequest[]>(run, `requests ${repo}`, []);
  const [, setReviewedCommit] = useReviewedCommit(run, repo);

  /** Text that was edited after `request` was sent stays in the draft. */
  const confirmRequest = (request: UnconfirmedRequest) => {
    setRequests((all) => all.filter(({ requestId }) => requestId !== request.requestId));
    removeComments(request.content.comments);
    setMessage((current) => (current === request.content.message ? '' : current));
    if (request.reviewedCommit) setReviewedCommit(request.reviewedCommit);
  };

  const { data: followups } = useApiQuery('GET /api/runs/:id/followups', { id: run.id });
  const recordedRequest = requests.find(({ requestId }) => followups?.some((item) => item.requestId === requestId));
  useEffect(() => {
    if (!recordedRequest) return;
    confirmRequest(recordedRequest);
    showToast(fields.recorded);
  }, [recordedRequest?.requestId]);

  const sendFollowup = async () => {
    const content = { task, message, comments };
    const previous = requests.find((request) => JSON.stringify(request.content) === JSON.stringify(content));
    const request = previous ?? { requestId: createRandomId(), content, reviewedCommit };
    if (!previous) setRequests((all) => [...all, request].slice(-MAX_UNCONFIRMED_REQUESTS));
    const { effect } = await callApi('POST /api/runs/:id/controls', {
      id: run.id,
      command: 'followup',
      requestId: request.requestId,
      repo,
      task,
      message,
      comments: comments.map(({ path, commit, line, startLine, body }) => ({
        path,
        commit,
        line,
        start_line: startLine,
        body,
      })),
    });
    confirmRequest(request);
    return effect;
  };

  return { message, setMessage, comments, removeComments, sendFollowup };
}
