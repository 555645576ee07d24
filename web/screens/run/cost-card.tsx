import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { ApiOutput, Run } from '../../api/client.ts';
import { Card } from '../../components/card.tsx';
import { Meter } from '../../components/meter.tsx';
import { formatCost } from '../../format.ts';
import { getLabel, useMessages } from '../../messages/language.tsx';
import { getTaskUrl } from '../../urls.ts';

interface Props {
  run: Run;
  spendByTask: ApiOutput<'GET /api/runs/:id/history'>['spendByTask'];
}

interface CostRow {
  id: string;
  label: ReactNode;
  usd: number;
  calls: number;
  unpriced: number;
}

export function CostCard({ run, spendByTask }: Props) {
  const messages = useMessages();
  const roleRows = run.spendByRole.map((spend) => ({
    ...spend,
    id: spend.role,
    label: getLabel(messages.roles, spend.role),
  }));
  const taskRows = spendByTask.map((spend) => ({
    ...spend,
    label: (
      <Link href={getTaskUrl(run.id, spend.id)}>
        <code>{spend.id}</code> {spend.title}
      </Link>
    ),
  }));
  return (
    <Card title={messages.run.cost}>
      <div className="card-body columns">
        <CostList title={messages.run.byRole} rows={roleRows.toSorted((a, b) => b.usd - a.usd)} />
        <CostList title={messages.run.byTask} rows={taskRows} />
      </div>
    </Card>
  );
}

function CostList({ title, rows }: { title: string; rows: CostRow[] }) {
  const { run: labels } = useMessages();
  const maxUsd = Math.max(...rows.map(({ usd }) => usd));
  return (
    <div>
      <h3>{title}</h3>
      {rows.length === 0 && <p className="muted">{labels.nothingYet}</p>}
      {rows.map(({ id, label, usd, calls, unpriced }) => (
        <div key={id} className="cost-row">
          <span className="truncate">{label}</span>
          <Meter value={usd} max={maxUsd} />
          <span className="muted small">{labels.calls(calls)}</span>
          <span>{formatCost(unpriced === calls ? null : usd)}</span>
        </div>
      ))}
    </div>
  );
}
