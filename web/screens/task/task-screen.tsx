import { FileDiff, Hourglass } from 'lucide-react';
import { Link } from 'wouter';
import type { ApiOutput, Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { StateBadge } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { EmptyState } from '../../components/empty-state.tsx';
import { Markdown } from '../../components/markdown.tsx';
import { PlainText } from '../../components/plain-text.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { CodeSection, ProseSection } from '../../components/sections.tsx';
import { formatCost } from '../../format.ts';
import { useSearchParam } from '../../hooks.ts';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { getReviewUrl } from '../../urls.ts';
import { TaskAttention } from '../run/attention-list.tsx';
import { ControlDialog } from '../run/control-dialog.tsx';
import { StepView } from './step-view.tsx';
import { TakeoverDialog } from './takeover-dialog.tsx';

type Task = ApiOutput<'GET /api/runs/:id/tasks/:task'>;

export function TaskScreen({ run, taskId }: { run: Run; taskId: string }) {
  const messages = useMessages();
  const [linkedStep] = useSearchParam('step');
  const query = useApiQuery('GET /api/runs/:id/tasks/:task', { id: run.id, task: taskId, language: useLanguage() });
  return (
    <QueryView query={query}>
      {(task) => (
        <>
          <TaskHeader run={run} task={task} />
          <div className="with-sidebar">
            <div className="stack">
              {task.attempts.length === 0 && <EmptyState icon={Hourglass} title={messages.task.notStarted} />}
              {task.attempts.toReversed().map(({ number, cost_usd, steps }) => (
                <Card
                  key={number}
                  title={number > 0 ? messages.run.attempt(number) : messages.task.withoutAgent}
                  actions={<span className="muted">{formatCost(cost_usd)}</span>}
                >
                  {steps.map((step) => (
                    <StepView key={step.key} runId={run.id} step={step} isLinked={step.key === linkedStep} />
                  ))}
                </Card>
              ))}
            </div>
            <Card title={messages.task.goal}>
              <div className="card-body stack">
                <Markdown>{task.goal}</Markdown>
                <ProseSection title={messages.task.acceptance} items={task.acceptance} />
                <CodeSection title={messages.task.files} items={task.files} />
                <CodeSection title={messages.task.checks} items={task.verify} />
                <CodeSection title={messages.task.dependsOn} items={task.depends_on} />
              </div>
            </Card>
          </div>
        </>
      )}
    </QueryView>
  );
}

function TaskHeader({ run, task }: { run: Run; task: Task }) {
  const { attention } = useMessages();
  const isAnswerable = task.commands.includes('answer');
  const commands = task.commands.filter((command) => !['answer', 'retry', 'approve'].includes(command));
  return (
    <>
      <div className="page-header">
        <div>
          <div className="row">
            <code className="muted">{task.id}</code>
            <h2 className="screen-title">{task.title}</h2>
            <StateBadge state={task.state} />
          </div>
          {!isAnswerable && task.reason && <PlainText>{task.reason}</PlainText>}
        </div>
        <div className="row">
          {task.attempts.length > 0 && (
            <Link className="button" href={getReviewUrl(run.id, task.id)}>
              <FileDiff />
              {attention.seeDiff}
            </Link>
          )}
          {task.canTakeOver && <TakeoverDialog id={run.id} task={task.id} />}
          {commands.map((command) => (
            <ControlDialog key={command} run={run} command={command} task={task.id} />
          ))}
        </div>
      </div>
      {isAnswerable && <TaskAttention run={run} task={task} />}
    </>
  );
}
