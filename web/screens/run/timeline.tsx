import { Link } from 'wouter';
import type { ApiOutput } from '../../api/client.ts';
import { getTone } from '../../components/badge.tsx';
import { formatDuration } from '../../format.ts';
import { useNow } from '../../hooks.ts';
import { getLabel, useLanguage, useMessages } from '../../messages/language.tsx';
import { getStepUrl } from '../../urls.ts';
import { createTimeScale, splitIntoRows } from './time-scale.ts';

type History = ApiOutput<'GET /api/runs/:id/history'>;

export function Timeline({ id, history: { spans, stepCount } }: { id: string; history: History }) {
  const messages = useMessages();
  const language = useLanguage();
  const now = useNow(1000);
  const bars = spans.map((span) => ({
    ...span,
    result: span.result ?? 'running',
    start: span.startedAt,
    end: span.endedAt ?? now,
  }));
  if (bars.length === 0) return <p className="card-body muted">{messages.run.nothingYet}</p>;
  const toPercent = createTimeScale(bars);
  const lanes = [...new Set(bars.map(({ task }) => task))];
  const formatTime = (time: number) => new Date(time).toLocaleTimeString(language);
  const renderBar = ({ key, kind, task, result, start, end }: (typeof bars)[number]) => {
    const name = getLabel(messages.steps, kind);
    const label = [task, name, getLabel(messages.states, result), formatDuration(end - start)]
      .filter(Boolean)
      .join(' · ');
    const style = { left: `${toPercent(start)}%`, width: `${toPercent(end) - toPercent(start)}%` };
    return (
      <Link
        key={key}
        href={getStepUrl(id, task, key)}
        title={label}
        aria-label={label}
        data-tone={getTone(result)}
        style={style}
      >
        <span>{name}</span>
      </Link>
    );
  };
  return (
    <div className="timeline">
      {lanes.map((lane) => (
        <div key={lane ?? ''} className="timeline-lane">
          <code title={lane}>{lane ?? messages.run.runLane}</code>
          {splitIntoRows(bars.filter(({ task }) => task === lane)).map((row) => (
            <div key={row[0]?.key}>{row.map(renderBar)}</div>
          ))}
        </div>
      ))}
      <p className="timeline-axis muted small">
        <span>{formatTime(Math.min(...bars.map(({ start }) => start)))}</span>
        {stepCount > new Set(bars.map(({ key }) => key)).size && <span>{messages.run.lastSteps(stepCount)}</span>}
        <span>{formatTime(Math.max(...bars.map(({ end }) => end)))}</span>
      </p>
    </div>
  );
}

export const TimelineLegend = () =>
  Object.entries(useMessages().run.legend).map(([tone, label]) => (
    <span key={tone} className="legend muted small" data-tone={tone}>
      {label}
    </span>
  ));
