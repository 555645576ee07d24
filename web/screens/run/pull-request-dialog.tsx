import { ExternalLink, GitPullRequest } from 'lucide-react';
import { callApi, type Run } from '../../api/client.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { EnvironmentNotice } from '../../components/environment-notice.tsx';
import { useMessages } from '../../messages/language.tsx';

/** Links to the run's pull request, or offers to open it. */
export function PullRequestDialog({ run: { id, pullRequestUrl, state, isLanded } }: { run: Run }) {
  const { pullRequest: labels } = useMessages();
  const openPullRequest = async () => {
    const { hasFailed, status } = await callApi('POST /api/runs/:id/pull-request', { id });
    if (hasFailed) throw new Error(status?.problem ?? undefined);
    return labels.done;
  };
  if (pullRequestUrl)
    return (
      <a className="button" href={pullRequestUrl} target="_blank" rel="noreferrer">
        <ExternalLink />
        {labels.view}
      </a>
    );
  if (state !== 'completed' || isLanded) return null;
  return (
    <ActionDialog label={labels.open} hint={labels.hint} icon={GitPullRequest} onSubmit={openPullRequest}>
      <EnvironmentNotice />
    </ActionDialog>
  );
}
