import { FileDiff } from 'lucide-react';
import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import { getTone, StateBadge } from '../../components/badge.tsx';
import { Meter } from '../../components/meter.tsx';
import { formatCost, formatRelativeTime } from '../../format.ts';
import { useNow } from '../../hooks.ts';
import { getLabel, useLanguage, useMessages } from '../../messages/language.tsx';
import { getReviewUrl, getRunUrl } from '../../urls.ts';
import { AttentionList } from '../run/attention-list.tsx';
import { LandDialog } from '../run/land-dialog.tsx';
import { getGroup, type RunSummary } from './groups.ts';

export function RunRow({ summary }: { summary: RunSummary }) {
  const messages = useMessages();
  const language = useLanguage();
  const now = useNow(30_000);
  const { id, title = id, kind, state, reason, tasks_done: doneCount = 0, tasks_total: taskCount = 0 } = summary;
  const group = getGroup(summary);
  const { data: run } = useApiQuery('GET /api/runs/:id/overview', { id, language }, { enabled: group === 'attention' });
  const details = [
    kind && getLabel(messages.kinds, kind),
    ...summary.repos.map(({ name }) => name),
    id,
    formatRelativeTime(Date.parse(summary.updated_at), now, language),
  ];
  return (
    <li className="run-row">
      <div className="run-row-summary">
        <div className="run-row-title">
          <Link href={getRunUrl(id)}>{title}</Link>
          <p className="muted small">{details.filter(Boolean).join(' · ')}</p>
        </div>
        {group === 'review' && (
          <div className="row">
            <Link className="button" href={getReviewUrl(id)}>
              <FileDiff />
              {messages.run.review}
            </Link>
            <LandDialog id={id} />
          </div>
        )}
        <div className="run-row-figures">
          <Meter value={doneCount} max={taskCount} tone={getTone(state)} />
          <span>{taskCount > 0 ? `${doneCount}/${taskCount}` : '–'}</span>
          <span>{formatCost(summary.cost_usd)}</span>
          <StateBadge state={summary.landed ? 'landed' : state} />
        </div>
      </div>
      {group === 'attention'
        ? run && <AttentionList run={run} />
        : reason && <p className="muted small text">{reason}</p>}
    </li>
  );
}
