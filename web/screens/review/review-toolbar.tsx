import { CheckCheck, Columns2, History } from 'lucide-react';
import { useSearchParams } from 'wouter';
import type { Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { Button } from '../../components/button.tsx';
import { useSearchParam } from '../../hooks.ts';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { ControlDialog } from '../run/control-dialog.tsx';
import { LineCounts } from './file-card.tsx';
import { FollowupDialog } from './followup-dialog.tsx';
import { useReviewedCommit, useSplitView, useViewedMarks } from './review-state.ts';
import type { ChangedFiles } from './types.ts';

export function ReviewToolbar({ run, diff }: { run: Run; diff: ChangedFiles }) {
  const { review: labels } = useMessages();
  const [taskId] = useSearchParam('task');
  const [since, setSince] = useSearchParam('since');
  const [reviewedCommit, setReviewedCommit] = useReviewedCommit(run, diff.repo);
  const [isSplit, setIsSplit] = useSplitView();
  const { isViewed } = useViewedMarks(run);
  const taskInput = { id: run.id, task: taskId ?? '', language: useLanguage() };
  const { data: task } = useApiQuery('GET /api/runs/:id/tasks/:task', taskInput, { enabled: taskId !== undefined });
  const { files } = diff;
  const sumLines = (key: 'additions' | 'deletions') => files.reduce((sum, file) => sum + file[key], 0);
  return (
    <div className="toolbar row">
      <ScopeSelects run={run} repo={diff.repo} />
      {!taskId && (since || (reviewedCommit && reviewedCommit !== diff.to)) && (
        <Button
          icon={History}
          aria-pressed={Boolean(since)}
          onClick={() => setSince(since ? undefined : reviewedCommit)}
        >
          {labels.sinceLastReview}
        </Button>
      )}
      <span className="muted small">{labels.viewedCount(files.filter(isViewed).length, files.length)}</span>
      <LineCounts additions={sumLines('additions')} deletions={sumLines('deletions')} />
      <span className="spacer" />
      <Button className="button wide-only" icon={Columns2} aria-pressed={isSplit} onClick={() => setIsSplit(!isSplit)}>
        {labels.split}
      </Button>
      {!taskId && (
        <Button icon={CheckCheck} disabled={reviewedCommit === diff.to} onClick={() => setReviewedCommit(diff.to)}>
          {reviewedCommit === diff.to ? labels.reviewed : labels.markReviewed}
        </Button>
      )}
      {task?.commands.map(
        (command) =>
          ['approve', 'accept', 'revert'].includes(command) && (
            <ControlDialog key={command} run={run} command={command} task={task.id} />
          ),
      )}
      {run.canFollowUp && (
        <FollowupDialog
          run={run}
          repo={diff.repo}
          task={task?.state === 'done' ? task.id : undefined}
          reviewedCommit={taskId ? undefined : diff.to}
        />
      )}
    </div>
  );
}

/** The list holds the first page of tasks. The diff of any other task is linked from its own screen. */
function ScopeSelects({ run, repo }: { run: Run; repo: string }) {
  const { review: labels } = useMessages();
  const [taskId] = useSearchParam('task');
  const [, setParams] = useSearchParams();
  const { data } = useApiQuery('GET /api/runs/:id/tasks', { id: run.id, language: useLanguage() });
  const tasks = data?.tasks.filter(({ state }) => state !== 'pending') ?? [];
  return (
    <>
      <select
        aria-label={labels.scope}
        value={taskId ?? ''}
        onChange={({ target: { value } }) => setParams(value ? { task: value } : {})}
      >
        <option value="">{labels.wholeResult}</option>
        {taskId && !tasks.some(({ id }) => id === taskId) && <option>{taskId}</option>}
        {tasks.map(({ id, title }) => (
          <option key={id} value={id}>{`${id} · ${title}`}</option>
        ))}
      </select>
      {!taskId && run.repos.length > 1 && (
        <select aria-label={labels.repo} value={repo} onChange={({ target: { value } }) => setParams({ repo: value })}>
          {run.repos.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
    </>
  );
}
