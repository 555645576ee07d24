import type { ComponentProps } from 'react';
import { Link } from 'wouter';
import type { TaskSummary } from '../../api/client.ts';
import { getTone, StateBadge } from '../../components/badge.tsx';
import { useMessages } from '../../messages/language.tsx';
import { getTaskUrl } from '../../urls.ts';

type Props = Omit<ComponentProps<'a'>, 'href' | 'ref'> & { runId: string; task: TaskSummary };

const StackLabel = ({ taskIds }: { taskIds: string[] }) => (
  <span className="task-node-stack muted small truncate">{useMessages().run.stackedOn(taskIds.join(', '))}</span>
);

export const TaskNode = ({ runId, task, ...props }: Props) => (
  <Link
    className="task-node"
    href={getTaskUrl(runId, task.id)}
    title={task.reason ?? task.title}
    data-tone={getTone(task.state)}
    {...props}
  >
    <span className="row">
      <code>{task.id}</code>
      {task.attemptCount > 1 && <span className="muted small">×{task.attemptCount}</span>}
      <span className="spacer" />
      <StateBadge state={task.state} />
    </span>
    <span className="task-node-title">{task.title}</span>
    {task.stackedOn.length > 0 && <StackLabel taskIds={task.stackedOn} />}
  </Link>
);
