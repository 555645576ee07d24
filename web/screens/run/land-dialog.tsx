import { GitMerge } from 'lucide-react';
import { callApi } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { Checkbox, type FormValues } from '../../components/form.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { useLanguage, useMessages } from '../../messages/language.tsx';

export function LandDialog({ id }: { id: string }) {
  const { land } = useMessages();
  const landRun = async ({ getFlag }: FormValues) => {
    await callApi('POST /api/runs/:id/land', { id, squash: getFlag('squash') });
    return land.done;
  };
  return (
    <ActionDialog label={land.label} icon={GitMerge} variant="primary" onSubmit={landRun}>
      <LandingTargets id={id} />
      <Checkbox label={land.squash} name="squash" />
    </ActionDialog>
  );
}

function LandingTargets({ id }: { id: string }) {
  const { land } = useMessages();
  const query = useApiQuery('GET /api/runs/:id/overview', { id, language: useLanguage() });
  return (
    <QueryView query={query}>
      {({ repos }) => (
        <p className="muted">{land.hint(repos.map(({ base, source }) => `${base} (${source})`).join(', '))}</p>
      )}
    </QueryView>
  );
}
