import { keepPreviousData } from '@tanstack/react-query';
import { lazy, Suspense, useEffect } from 'react';
import type { Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { getTone } from '../../components/badge.tsx';
import { Card } from '../../components/card.tsx';
import { Pagination } from '../../components/pagination.tsx';
import { LoadingState, QueryView } from '../../components/query-view.tsx';
import { useSearchParam } from '../../hooks.ts';
import { useLanguage, useMessages } from '../../messages/language.tsx';
import { TaskNode } from './task-node.tsx';

const TaskGraph = lazy(() => import('./task-graph.tsx'));

/** A run with more tasks is shown one phase at a time. */
const MAX_TASKS_IN_ONE_GRAPH = 24;

export function TasksCard({ run, onLoad }: { run: Run; onLoad(): void }) {
  const { run: labels } = useMessages();
  const [chosenPhase, setPhase] = useSearchParam('phase');
  const [search, setSearch] = useSearchParam('search');
  const [page, setPage] = useSearchParam('page');
  const isPhased = run.phases.length > 1 && run.counts.total > MAX_TASKS_IN_ONE_GRAPH;
  const currentPhase =
    run.phases.find(({ status }) => status !== 'done' && status !== 'cancelled') ?? run.phases.at(-1);
  const phase = search ? undefined : (chosenPhase ?? (isPhased ? currentPhase?.id : undefined));
  const input = { id: run.id, language: useLanguage(), phase, search, page: Number(page ?? 0) };
  const query = useApiQuery('GET /api/runs/:id/tasks', input, { placeholderData: keepPreviousData });
  useEffect(() => {
    if (!query.isPending) onLoad();
  }, [query.isPending, onLoad]);

  const searchInput = (
    <input
      type="search"
      aria-label={labels.filterTasks}
      placeholder={labels.filterTasks}
      defaultValue={search}
      onChange={(event) => {
        setSearch(event.target.value);
        setPage(undefined);
      }}
    />
  );
  return (
    <Card title={labels.tasks} actions={searchInput}>
      {run.phases.length > 1 && (
        <fieldset className="phases" aria-label={labels.phases}>
          {run.phases.map(({ id, title, status, done, total }) => (
            <button
              key={id}
              type="button"
              data-tone={getTone(status)}
              aria-pressed={id === phase}
              onClick={() => {
                setPhase(id === chosenPhase ? undefined : id);
                setPage(undefined);
              }}
            >
              {title} <span className="muted">{`${done}/${total}`}</span>
            </button>
          ))}
        </fieldset>
      )}
      <QueryView query={query}>
        {({ tasks, pageCount }) => {
          const ids = new Set(tasks.map(({ id }) => id));
          if (tasks.length === 0) return <p className="card-body muted">{labels.noTasks}</p>;
          if (pageCount === 1 && tasks.some(({ needs }) => needs.some((id) => ids.has(id))))
            return (
              <Suspense fallback={<LoadingState />}>
                <TaskGraph runId={run.id} tasks={tasks} />
              </Suspense>
            );
          return (
            <div className="task-grid">
              {tasks.map((task) => (
                <TaskNode key={task.id} runId={run.id} task={task} />
              ))}
            </div>
          );
        }}
      </QueryView>
      <Pagination page={input.page} pageCount={query.data?.pageCount ?? 0} onChange={(next) => setPage(String(next))} />
    </Card>
  );
}
