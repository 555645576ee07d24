import { keepPreviousData } from '@tanstack/react-query';
import { GitBranch } from 'lucide-react';
import { lazy, Suspense } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import type { Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { Badge, StateBadge } from '../../components/badge.tsx';
import { LoadingState, QueryView } from '../../components/query-view.tsx';
import { useDocumentTitle } from '../../hooks.ts';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { getPlanUrl, getReviewUrl, getRunUrl } from '../../urls.ts';
import { PlanScreen } from '../plan/plan-screen.tsx';
import { StepScreen } from '../task/step-screen.tsx';
import { TaskScreen } from '../task/task-screen.tsx';
import { ControlDialog } from './control-dialog.tsx';
import { LandDialog } from './land-dialog.tsx';
import { PullRequestDialog } from './pull-request-dialog.tsx';
import { RunScreen } from './run-screen.tsx';

const ReviewScreen = lazy(() => import('../review/review-screen.tsx'));

/** The header and the tabs that all screens of one run share. */
export function RunLayout({ id }: { id: string }) {
  const language = useLanguage();
  const query = useApiQuery('GET /api/runs/:id/overview', { id, language }, { placeholderData: keepPreviousData });
  useDocumentTitle(query.data?.title ?? id);
  return (
    <div className="page stack">
      <QueryView query={query}>
        {(run) => (
          <>
            <RunHeader run={run} />
            <RunTabs run={run} />
            <Suspense fallback={<LoadingState />}>
              <Switch>
                <Route path="/runs/:id/plan">
                  <PlanScreen run={run} />
                </Route>
                <Route path="/runs/:id/review">
                  <ReviewScreen run={run} />
                </Route>
                <Route path="/runs/:id/tasks/:task">{({ task }) => <TaskScreen run={run} taskId={task} />}</Route>
                <Route path="/runs/:id/steps/:step">{({ step }) => <StepScreen runId={run.id} stepKey={step} />}</Route>
                <Route>
                  <RunScreen run={run} />
                </Route>
              </Switch>
            </Suspense>
          </>
        )}
      </QueryView>
    </div>
  );
}

function RunHeader({ run }: { run: Run }) {
  const messages = useMessages();
  const isWorking = run.state === 'running' || run.state === 'planning';
  const commands = run.commands.filter((command) => command !== (isWorking ? 'resume' : 'pause'));
  return (
    <div className="page-header">
      <div>
        <div className="row">
          <h1>{run.title}</h1>
          <StateBadge state={run.isLanded ? 'landed' : run.state} />
          {run.state === 'completed' && !run.isVerified && <Badge tone="warn">{messages.run.unverified}</Badge>}
        </div>
        <p className="row muted small">
          {messages.kinds[run.kind]} · {run.id}
          {run.repos.map(({ name, source, branch }) => (
            <span key={name} className="chip" title={source}>
              <GitBranch />
              {name}: {branch}
            </span>
          ))}
        </p>
      </div>
      <div className="row">
        {commands.map((command) => (
          <ControlDialog key={command} run={run} command={command} />
        ))}
        <PullRequestDialog run={run} />
        {run.state === 'completed' && !run.isLanded && <LandDialog id={run.id} />}
      </div>
    </div>
  );
}

function RunTabs({ run: { id, hasPlan } }: { run: Run }) {
  const { run: labels } = useMessages();
  const [path] = useLocation();
  const tabs = [
    { href: getRunUrl(id), label: labels.overview },
    ...(hasPlan ? [{ href: getPlanUrl(id), label: labels.plan }] : []),
    { href: getReviewUrl(id), label: labels.review },
  ];
  const currentTab = tabs.findLast(({ href }) => path.startsWith(href));
  return (
    <nav className="tabs" aria-label={labels.views}>
      {tabs.map((tab) => (
        <Link key={tab.href} href={tab.href} aria-current={tab === currentTab ? 'page' : undefined}>
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
