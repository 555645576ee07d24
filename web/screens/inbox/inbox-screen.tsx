import { Inbox } from 'lucide-react';
import { useState } from 'react';
import { useApiQuery } from '../../api/queries.ts';
import { Button } from '../../components/button.tsx';
import { EmptyState } from '../../components/empty-state.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { useDocumentTitle } from '../../hooks.ts';
import { useMessages } from '../../messages/language.tsx';
import { GROUPS, type Group, getGroup, type RunSummary } from './groups.ts';
import { RunRow } from './run-row.tsx';
import { StartDialog } from './start-dialog.tsx';

const INITIAL_ROW_COUNT = 10;

export function InboxScreen() {
  const { shell, inbox } = useMessages();
  const query = useApiQuery('GET /api/runs', {});
  const listGroup = (group: Group) => query.data?.filter((run) => getGroup(run) === group) ?? [];
  const attentionCount = listGroup('attention').length;
  useDocumentTitle(attentionCount > 0 ? `(${attentionCount}) ${shell.inbox}` : shell.inbox);
  return (
    <div className="page stack">
      <div className="page-header">
        <div>
          <h1>{shell.inbox}</h1>
          <p className="muted">{inbox.summary(attentionCount, listGroup('working').length)}</p>
        </div>
        <StartDialog />
      </div>
      <QueryView query={query}>
        {(runs) =>
          runs.length === 0 ? (
            <EmptyState icon={Inbox} title={inbox.empty}>
              <p>{inbox.emptyHint}</p>
              <code>codearmy demo</code>
            </EmptyState>
          ) : (
            GROUPS.map((group) => <RunGroup key={group} group={group} runs={listGroup(group)} />)
          )
        }
      </QueryView>
    </div>
  );
}

function RunGroup({ group, runs }: { group: Group; runs: RunSummary[] }) {
  const { inbox } = useMessages();
  const [rowCount, setRowCount] = useState(INITIAL_ROW_COUNT);
  if (runs.length === 0) return null;
  return (
    <section className="run-group" aria-label={inbox.groups[group]}>
      <h2>
        {inbox.groups[group]} <span className="count">{runs.length}</span>
      </h2>
      <ul className="card">
        {runs.slice(0, rowCount).map((run) => (
          <RunRow key={run.id} summary={run} />
        ))}
      </ul>
      {runs.length > rowCount && (
        <Button variant="quiet" onClick={() => setRowCount(Infinity)}>
          {inbox.showAll(runs.length)}
        </Button>
      )}
    </section>
  );
}
