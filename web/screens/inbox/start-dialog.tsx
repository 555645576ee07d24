import { Plus } from 'lucide-react';
import { useLocation } from 'wouter';
import { callApi } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { EnvironmentNotice } from '../../components/environment-notice.tsx';
import { Checkbox, type FormValues, TextArea, TextField } from '../../components/form.tsx';
import { useMessages } from '../../messages/language.tsx';
import { getRunUrl } from '../../urls.ts';

export function StartDialog() {
  const { start, fields } = useMessages();
  const [, navigate] = useLocation();
  const { data: session } = useApiQuery('GET /api/session', {});
  const startCampaign = async ({ getText, getNumber, getFlag }: FormValues) => {
    const verify = getText('verify');
    const { id } = await callApi('POST /api/runs', {
      objective: getText('objective') ?? '',
      repo: [getText('repo') ?? ''],
      verify: verify ? [verify] : undefined,
      budget: getNumber('budget'),
      approvePlan: getFlag('approvePlan'),
    });
    navigate(getRunUrl(id));
    return undefined;
  };
  return (
    <ActionDialog label={start.title} submitLabel={start.submit} icon={Plus} variant="primary" onSubmit={startCampaign}>
      <TextArea label={start.objective} name="objective" placeholder={start.objectivePlaceholder} rows={5} required />
      <TextField label={start.repo} name="repo" defaultValue={session?.cwd} required />
      <div className="columns">
        <TextField label={start.verify} name="verify" placeholder={start.detected} />
        <TextField label={fields.budget} name="budget" type="number" min="0.01" step="any" />
      </div>
      <Checkbox label={start.approvePlan} name="approvePlan" defaultChecked />
      <EnvironmentNotice />
    </ActionDialog>
  );
}
