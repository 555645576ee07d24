import { Hand } from 'lucide-react';
import { callApi } from '../../api/client.ts';
import { ActionDialog } from '../../components/action-dialog.tsx';
import { CodeSection } from '../../components/sections.tsx';
import { useMessages } from '../../messages/language.tsx';

export function TakeoverDialog({ id, task }: { id: string; task: string }) {
  const { takeover: labels } = useMessages();
  const takeOverTask = async () => {
    const result = await callApi('POST /api/runs/:id/controls', { id, task, command: 'takeover' });
    if (!('directory' in result)) return undefined;
    return (['directory', 'resume_command', 'results_directory', 'newer_work_branch'] as const).map((key) => (
      <CodeSection key={key} title={labels.results[key]} items={result[key] ? [result[key]] : []} />
    ));
  };
  return <ActionDialog label={labels.label} hint={labels.hint} icon={Hand} onSubmit={takeOverTask} />;
}
