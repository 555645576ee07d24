import { keepPreviousData } from '@tanstack/react-query';
import { Check, ListChecks, MessageSquarePlus, Send } from 'lucide-react';
import { Link } from 'wouter';
import { formatEstimate } from '../../../src/lib/estimate.ts';
import { type ApiOutput, callApi, type Run } from '../../api/client.ts';
import { useApiMutation, useApiQuery } from '../../api/queries.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { StateBadge } from '../../components/badge.tsx';
import { Button } from '../../components/button.tsx';
import { Card } from '../../components/card.tsx';
import { CommentBox } from '../../components/comment-box.tsx';
import { EmptyState } from '../../components/empty-state.tsx';
import { EnvironmentNotice } from '../../components/environment-notice.tsx';
import { type FormValues, TextArea } from '../../components/form.tsx';
import { Markdown } from '../../components/markdown.tsx';
import { Pagination } from '../../components/pagination.tsx';
import { PlainText } from '../../components/plain-text.tsx';
import { ErrorMessage, QueryView } from '../../components/query-view.tsx';
import { CodeSection, ProseSection } from '../../components/sections.tsx';
import { formatDuration } from '../../format.ts';
import { useRunStorage, useSearchParam } from '../../hooks.ts';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { getTaskUrl } from '../../urls.ts';
import { EditPlanDialog } from './edit-plan-dialog.tsx';

type PlannedTask = ApiOutput<'GET /api/runs/:id/plan'>['phases'][number]['tasks'][number];

/** The pending comments, by task id. */
const usePlanComments = (run: Run) => useRunStorage<Record<string, string | undefined>>(run, 'plan comments', {});

export function PlanScreen({ run }: { run: Run }) {
  const { plan: labels, task: taskLabels } = useMessages();
  const language = useLanguage();
  const [page, setPage] = useSearchParam('page');
  const input = { id: run.id, page: Number(page ?? 0) };
  const query = useApiQuery('GET /api/runs/:id/plan', input, { placeholderData: keepPreviousData });
  return (
    <QueryView query={query}>
      {({ objective, acceptance, risks, design_notes, phases, pageCount, estimate }) => (
        <>
          {pageCount > 0 && run.commands.includes('replan') && <PlanActions run={run} />}
          <div className="with-sidebar">
            <div className="stack">
              {estimate && (
                <Card title={labels.estimate}>
                  <div className="card-body">
                    {formatEstimate(estimate, language, formatDuration).map((line) => (
                      <div key={line}>{line}</div>
                    ))}
                  </div>
                </Card>
              )}
              {pageCount === 0 && <EmptyState icon={ListChecks} title={labels.empty} />}
              {phases.map(({ id, title, tasks }) => (
                <Card key={id} title={`${id} · ${title}`}>
                  {tasks.map((task) => (
                    <PlannedTaskView key={task.id} run={run} task={task} />
                  ))}
                </Card>
              ))}
              <Pagination page={input.page} pageCount={pageCount} onChange={(next) => setPage(String(next))} />
            </div>
            <Card title={taskLabels.goal}>
              <div className="card-body stack">
                <Markdown>{objective}</Markdown>
                <ProseSection title={taskLabels.acceptance} items={acceptance} />
                <ProseSection title={labels.designNotes} items={design_notes} />
                <ProseSection title={labels.risks} items={risks} />
              </div>
            </Card>
          </div>
        </>
      )}
    </QueryView>
  );
}

function PlanActions({ run }: { run: Run }) {
  const { plan: labels, attention, commands, comments: commentLabels, fields } = useMessages();
  const [comments, setComments] = usePlanComments(run);
  const approval = useApiMutation('POST /api/runs/:id/controls');
  const isPending = run.hold === 'approval' || run.hold === 'plan_review';
  const lines = Object.entries(comments).flatMap(([task, body]) => (body?.trim() ? `${task}: ${body.trim()}` : []));
  const sendComments = async ({ getText }: FormValues, requestId: string) => {
    const message = [getText('message'), ...lines].filter(Boolean).join('\n\n');
    const { effect } = await callApi('POST /api/runs/:id/controls', {
      id: run.id,
      command: isPending ? 'answer' : 'replan',
      message,
      requestId,
    });
    setComments({});
    return effect;
  };
  return (
    <div className="toolbar">
      <div className="row">
        {isPending && run.reason && <PlainText>{run.reason}</PlainText>}
        <span className="spacer" />
        {lines.length > 0 && <span className="muted small">{commentLabels.count(lines.length)}</span>}
        <EditPlanDialog run={run} />
        <ActionDialog label={attention.requestChanges} hint={labels.requestHint} icon={Send} onSubmit={sendComments}>
          <TextArea label={fields.message} name="message" required={lines.length === 0} />
          {lines.length > 0 && <p className="notice">{lines.join('\n')}</p>}
          {run.isEnded && <EnvironmentNotice />}
        </ActionDialog>
        {isPending && (
          <Button
            icon={Check}
            variant="primary"
            isPending={approval.isPending}
            onClick={() => approval.mutate({ id: run.id, command: 'approve' })}
          >
            {commands.approve.label}
          </Button>
        )}
      </div>
      <ErrorMessage error={approval.error} />
    </div>
  );
}

function PlannedTaskView({ run, task }: { run: Run; task: PlannedTask }) {
  const { task: labels, comments: commentLabels } = useMessages();
  const [comments, setComments] = usePlanComments(run);
  const comment = Object.hasOwn(comments, task.id) ? comments[task.id] : undefined;
  const setComment = (body: string | undefined) => setComments({ ...comments, [task.id]: body });
  const label = commentLabels.addTo(task.id);
  return (
    <article className="list-item stack">
      <div className="row">
        <code className="muted">{task.id}</code>
        <strong>{task.state ? <Link href={getTaskUrl(run.id, task.id)}>{task.title}</Link> : task.title}</strong>
        {task.state && <StateBadge state={task.state} />}
        <span className="spacer" />
        {run.commands.includes('replan') && (
          <Button
            variant="quiet"
            icon={MessageSquarePlus}
            aria-label={label}
            title={label}
            onClick={() => setComment(comment ?? '')}
          />
        )}
      </div>
      {task.goal !== task.title && <Markdown>{task.goal}</Markdown>}
      <ProseSection title={labels.acceptance} items={task.acceptance} />
      <div className="task-details">
        <CodeSection title={labels.files} items={task.files} />
        <CodeSection title={labels.checks} items={task.verify} />
        <CodeSection title={labels.dependsOn} items={task.depends_on} />
      </div>
      {comment !== undefined && (
        <CommentBox label={label} body={comment} onChange={setComment} onRemove={() => setComment(undefined)} />
      )}
    </article>
  );
}
