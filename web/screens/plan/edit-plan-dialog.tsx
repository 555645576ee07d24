import { Pencil } from 'lucide-react';
import { callApi, type Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { EnvironmentNotice } from '../../components/environment-notice.tsx';
import { type FormValues, TextArea } from '../../components/form.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { useMessages } from '../../messages/language.tsx';

export function EditPlanDialog({ run }: { run: Run }) {
  const { plan: labels } = useMessages();
  const savePlan = async ({ getText }: FormValues) => {
    const input = { id: run.id, text: getText('text') ?? '', revision: getText('revision') };
    return (await callApi('PUT /api/runs/:id/plan/source', input)).effect;
  };
  return (
    <ActionDialog
      label={labels.edit}
      hint={labels.editHint}
      submitLabel={labels.save}
      icon={Pencil}
      onSubmit={savePlan}
    >
      <PlanSourceField id={run.id} />
      {run.isEnded && <EnvironmentNotice />}
    </ActionDialog>
  );
}

/** The source is fetched once for each edit, so that `revision` stays that of the text being edited. */
function PlanSourceField({ id }: { id: string }) {
  const { plan: labels } = useMessages();
  const query = useApiQuery('GET /api/runs/:id/plan/source', { id }, { staleTime: 'static', gcTime: 0 });
  return (
    <QueryView query={query}>
      {({ text, revision }) => (
        <>
          <TextArea
            label={labels.source}
            name="text"
            className="plan-source"
            rows={22}
            spellCheck={false}
            defaultValue={text}
          />
          <input type="hidden" name="revision" value={revision} />
        </>
      )}
    </QueryView>
  );
}
