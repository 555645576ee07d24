import { useApiQuery } from '../api/queries.ts';
import { formatDateTime } from '../format.ts';
import { useLanguage, useMessages } from '../messages/language.tsx';

/** Shown wherever an action gives agents the dashboard's environment. */
export function EnvironmentNotice() {
  const { start } = useMessages();
  const language = useLanguage();
  const { data } = useApiQuery('GET /api/session', {});
  return (
    data && <p className="notice">{start.environment(data.user, data.cwd, formatDateTime(data.startedAt, language))}</p>
  );
}
