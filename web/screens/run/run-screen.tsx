import { type ReactNode, useState } from 'react';
import type { Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { Card } from '../../components/card.tsx';
import { Meter } from '../../components/meter.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { formatCost, formatCount, formatDuration } from '../../format.ts';
import { useNow } from '../../hooks.ts';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { AttentionList } from './attention-list.tsx';
import { CostCard } from './cost-card.tsx';
import { KindPanels } from './kind-panels.tsx';
import { TasksCard } from './tasks-card.tsx';
import { Timeline, TimelineLegend } from './timeline.tsx';

export function RunScreen({ run }: { run: Run }) {
  const { run: labels } = useMessages();
  // The history of a large run takes longest to read, and would delay the tasks.
  const [hasTasksLoaded, setHasTasksLoaded] = useState(false);
  const historyQuery = useApiQuery('GET /api/runs/:id/history', { id: run.id }, { enabled: hasTasksLoaded });
  return (
    <>
      <AttentionList run={run} />
      <RunFigures run={run} />
      {run.stackingNotice && <p className="card card-body muted">{run.stackingNotice}</p>}
      <KindPanels id={run.id} />
      <TasksCard run={run} onLoad={() => setHasTasksLoaded(true)} />
      <Card title={labels.timeline} actions={<TimelineLegend />}>
        <QueryView query={historyQuery}>{(history) => <Timeline id={run.id} history={history} />}</QueryView>
      </Card>
      <CostCard run={run} spendByTask={historyQuery.data?.spendByTask ?? []} />
    </>
  );
}

function RunFigures({ run }: { run: Run }) {
  const { run: labels } = useMessages();
  const language = useLanguage();
  const { counts, spend, budget } = run;
  const now = useNow(1000);
  const activeMs = run.activeDurationMs + now - (run.activeSince ?? now);
  const usage = [labels.calls(spend.calls), labels.tokens(formatCount(spend.tokens, language))];
  if (spend.unpriced > 0) usage.push(labels.unpriced(spend.unpriced));
  return (
    <dl className="figures card">
      <Figure label={labels.tasks} value={counts.done} suffix={`/ ${counts.total}`}>
        <Meter value={counts.done} max={counts.total} tone="good" />
      </Figure>
      <Figure
        label={labels.cost}
        value={formatCost(spend.usd)}
        suffix={budget.usd && labels.ofBudget(formatCost(budget.usd))}
      >
        {budget.usd && <BudgetMeter value={spend.usd ?? 0} max={budget.usd} />}
        <span className="muted small">{usage.join(' · ')}</span>
      </Figure>
      <Figure
        label={labels.activeTime}
        value={formatDuration(activeMs)}
        suffix={budget.ms && labels.ofBudget(formatDuration(budget.ms))}
      >
        {budget.ms && <BudgetMeter value={activeMs} max={budget.ms} />}
      </Figure>
      <Figure label={labels.agents} value={run.agentCount} />
    </dl>
  );
}

const BudgetMeter = ({ value, max }: { value: number; max: number }) => (
  <Meter value={value} max={max} tone={value >= 0.8 * max ? 'warn' : 'active'} />
);

interface FigureProps {
  label: string;
  value: ReactNode;
  suffix?: ReactNode;
  children?: ReactNode;
}

const Figure = ({ label, value, suffix, children }: FigureProps) => (
  <div>
    <dt>{label}</dt>
    <dd>
      <span>
        <strong>{value}</strong> <span className="muted">{suffix}</span>
      </span>
      {children}
    </dd>
  </div>
);
