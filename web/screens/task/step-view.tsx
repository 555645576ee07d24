import { CircleCheck, CircleX } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { formatDisputes, formatReviewFindings } from '../../../src/lib/review-text.ts';
import { escapeControlCharacters } from '../../../src/lib/text.ts';
import type { ApiOutput } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { StateBadge } from '../../components/badge.tsx';
import { Disclosure } from '../../components/disclosure.tsx';
import { Markdown } from '../../components/markdown.tsx';
import { PlainText } from '../../components/plain-text.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { ProseSection } from '../../components/sections.tsx';
import { formatCost, formatDuration } from '../../format.ts';
import { getLabel, useLanguage, useMessages } from '../../messages/language.tsx';
import { Log, StepOutput } from './step-output.tsx';

type Step = ApiOutput<'GET /api/runs/:id/steps/:key'>;

/** Markdown renders a single newline as a space. */
const PARAGRAPH_BREAK = '\n\n';

interface Props {
  runId: string;
  step: Step;
  /** The URL names this step. */
  isLinked: boolean;
}

export function StepView({ runId, step, isLinked }: Props) {
  const messages = useMessages();
  const language = useLanguage();
  const { key, kind, role, agent, model, host, result, ms, cost_usd, summary, note, checks } = step;
  const elementRef = useRef<HTMLElement>(null);
  useEffect(() => {
    if (isLinked) elementRef.current?.scrollIntoView({ block: 'nearest' });
  }, [isLinked]);
  const details = [role && getLabel(messages.roles, role), model ?? agent, host];
  const figures = [ms !== null && formatDuration(ms), agent && result && formatCost(cost_usd)];
  return (
    <article ref={elementRef} className="list-item stack step">
      <div className="row">
        <strong>{getLabel(messages.steps, kind)}</strong>
        <StateBadge state={result ?? 'running'} />
        <span className="muted small">{details.filter(Boolean).join(' · ')}</span>
        <span className="spacer" />
        <span className="muted small">{figures.filter(Boolean).join(' · ')}</span>
      </div>
      {summary && <Markdown>{summary}</Markdown>}
      {note && note !== summary && checks.length === 0 && <PlainText>{note}</PlainText>}
      {step.tool_errors.length > 0 && <PlainText>{step.tool_errors.join('\n')}</PlainText>}
      {step.criteria.map(({ criterion, met, evidence }, index) => (
        <div key={index} className="criterion">
          <ResultIcon isPassed={met} />
          <Markdown>{criterion}</Markdown>
          <div className="muted small">
            <Markdown>{evidence}</Markdown>
          </div>
        </div>
      ))}
      <ProseSection title={messages.task.findings} items={formatReviewFindings(step, language, PARAGRAPH_BREAK)} />
      <ProseSection title={messages.task.disputes} items={formatDisputes(step.disputes, language, PARAGRAPH_BREAK)} />
      <ProseSection title={messages.task.notes} items={step.notes} />
      <div>
        {checks.map((check, index) => (
          <CheckView key={index} check={check} />
        ))}
        {step.prompt_file && (
          <Disclosure summary={messages.task.prompt}>
            <Prompt runId={runId} stepKey={key} />
          </Disclosure>
        )}
        {(agent || checks.length > 0 || result === null || isLinked) && (
          <Disclosure
            summary={agent ? messages.task.transcript : messages.task.fullOutput}
            isInitiallyOpen={result === null || isLinked}
          >
            <StepOutput runId={runId} stepKey={key} isRunning={result === null} />
          </Disclosure>
        )}
      </div>
    </article>
  );
}

function CheckView({ check: { command, exit, output } }: { check: Step['checks'][number] }) {
  const { task: labels, states } = useMessages();
  const summary = (
    <>
      <ResultIcon isPassed={exit === 0} />
      <code className="truncate">{escapeControlCharacters(command)}</code>
      {exit !== 0 && <span className="small">{exit === null ? states.timeout : labels.exitCode(exit)}</span>}
    </>
  );
  return (
    <Disclosure summary={summary} isInitiallyOpen={exit !== 0}>
      <Log>{escapeControlCharacters(output) || labels.noOutput}</Log>
    </Disclosure>
  );
}

function Prompt({ runId, stepKey }: { runId: string; stepKey: string }) {
  const query = useApiQuery(
    'GET /api/runs/:id/steps/:key/prompt',
    { id: runId, key: stepKey },
    { staleTime: 'static' },
  );
  return <QueryView query={query}>{({ text }) => <Log>{escapeControlCharacters(text)}</Log>}</QueryView>;
}

function ResultIcon({ isPassed }: { isPassed: boolean }) {
  const { legend } = useMessages().run;
  const Icon = isPassed ? CircleCheck : CircleX;
  const tone = isPassed ? 'good' : 'bad';
  return <Icon role="img" aria-label={legend[tone]} data-tone={tone} color="var(--tone)" />;
}
