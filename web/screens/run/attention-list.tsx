import { Check, FileDiff, ListChecks, Send } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { Run, TaskSummary } from '../../api/client.ts';
import { useApiMutation } from '../../api/queries.ts';
import { Button } from '../../components/button.tsx';
import { Form } from '../../components/form.tsx';
import { Markdown } from '../../components/markdown.tsx';
import { PlainText } from '../../components/plain-text.tsx';
import { ErrorMessage } from '../../components/query-view.tsx';
import { useShowToast } from '../../components/toast.tsx';
import { useExclusiveAction } from '../../hooks.ts';
import { useMessages } from '../../messages/language.tsx';
import { getPlanUrl, getReviewUrl, getStepUrl, getTaskUrl } from '../../urls.ts';
import { ControlDialog } from './control-dialog.tsx';

/** What the run is waiting for, with the controls that resolve it. */
export const AttentionList = ({ run }: { run: Run }) => (
  <>
    <RunAttention run={run} />
    {run.blockedTasks.map((task) => (
      <TaskAttention key={task.id} run={run} task={task} />
    ))}
  </>
);

function RunAttention({ run }: { run: Run }) {
  const { attention } = useMessages();
  const { hold, reason, questions } = run;
  const isPlanPending = hold === 'approval' || hold === 'plan_review';
  const isAnswerable = isPlanPending || hold === 'questions' || hold === 'rounds';
  const isStopped = run.state === 'paused' || run.state === 'needs_human';
  if (!reason) return null;
  return (
    <div className="attention stack" data-tone={run.state === 'failed' ? 'bad' : isStopped ? 'warn' : 'neutral'}>
      {questions.length > 0 && <strong>{attention.questions}</strong>}
      {questions.map((question) => (
        <Markdown key={question}>{question}</Markdown>
      ))}
      {questions.length === 0 && <PlainText>{reason}</PlainText>}
      {isAnswerable ? (
        <AnswerForm id={run.id} isApprovable={isPlanPending}>
          {isPlanPending && (
            <Link className="button" href={getPlanUrl(run.id)}>
              <ListChecks />
              {attention.readPlan}
            </Link>
          )}
        </AnswerForm>
      ) : (
        isStopped && (
          <div className="row">
            <ControlDialog run={run} command="resume" />
            {run.holdStep && (
              <Link className="button" href={getStepUrl(run.id, undefined, run.holdStep)}>
                {attention.seeStep}
              </Link>
            )}
          </div>
        )
      )}
    </div>
  );
}

export function TaskAttention({ run, task }: { run: Run; task: TaskSummary }) {
  const { attention } = useMessages();
  const isApprovable = task.commands.includes('approve');
  return (
    <div className="attention stack" data-tone="warn">
      <Link href={getTaskUrl(run.id, task.id)}>
        <code>{task.id}</code> <strong>{task.title}</strong>
      </Link>
      {task.reason && <PlainText>{task.reason}</PlainText>}
      <AnswerForm id={run.id} task={task.id} isApprovable={isApprovable}>
        {isApprovable && (
          <Link className="button" href={getReviewUrl(run.id, task.id)}>
            <FileDiff />
            {attention.seeDiff}
          </Link>
        )}
      </AnswerForm>
      {task.isTakenOver && (
        <div className="row">
          <ControlDialog run={run} command="submit" task={task.id} />
        </div>
      )}
    </div>
  );
}

interface AnswerFormProps {
  id: string;
  task?: string;
  isApprovable: boolean;
  children: ReactNode;
}

function AnswerForm({ id, task, isApprovable, children }: AnswerFormProps) {
  const { attention, commands } = useMessages();
  const showToast = useShowToast();
  const [message, setMessage] = useState('');
  const { mutateAsync, error, isPending } = useApiMutation('POST /api/runs/:id/controls');
  const sendControl = useExclusiveAction(async (command: 'answer' | 'approve' | 'retry') => {
    const { effect } = await mutateAsync({ id, task, command, message: message.trim() || undefined });
    setMessage('');
    showToast(effect ?? '');
  });
  const placeholder = isApprovable ? attention.changesPlaceholder : attention.answerPlaceholder;
  return (
    <Form onSubmit={() => sendControl('answer')}>
      <div className="row answer-row">
        <textarea
          rows={1}
          required
          aria-label={placeholder}
          placeholder={placeholder}
          value={message}
          onChange={(event) => setMessage(event.target.value)}
        />
        <Button type="submit" icon={Send} variant={isApprovable ? undefined : 'primary'} disabled={isPending}>
          {isApprovable ? attention.requestChanges : commands.answer.label}
        </Button>
        {children}
        {isApprovable && (
          <Button icon={Check} variant="primary" disabled={isPending} onClick={() => sendControl('approve')}>
            {commands.approve.label}
          </Button>
        )}
        {task && !isApprovable && (
          <Button disabled={isPending} onClick={() => sendControl('retry')}>
            {commands.retry.label}
          </Button>
        )}
      </div>
      <ErrorMessage error={error} />
    </Form>
  );
}
