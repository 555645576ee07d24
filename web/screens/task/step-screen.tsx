import { useApiQuery } from '../../api/queries.ts';
import { Card } from '../../components/card.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { StepView } from './step-view.tsx';

/** A step that belongs to no task, such as planning. */
export function StepScreen({ runId, stepKey }: { runId: string; stepKey: string }) {
  const query = useApiQuery('GET /api/runs/:id/steps/:key', { id: runId, key: stepKey });
  return (
    <QueryView query={query}>
      {(step) => (
        <Card title={step.key}>
          <StepView runId={runId} step={step} isLinked />
        </Card>
      )}
    </QueryView>
  );
}
