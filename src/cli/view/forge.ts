import { formatTruncatedList, pluralize } from '../../lib/text.ts';
import { formatDuration } from '../../platform/duration.ts';
import type { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import { formatField } from './layout.ts';

export function formatForgeStatus(forgeName: string, status: ReturnType<typeof getForgeSyncStatus>): string[] {
  if (!status) return [];
  const {
    issue,
    merge_requests: requests,
    events_behind: pendingEventCount,
    lag_seconds: lagSeconds,
    problem,
  } = status;
  const lagDuration = lagSeconds > 0 ? `, for ${formatDuration(lagSeconds * 1000)}` : '';
  const lagDescription = `${pluralize(pendingEventCount, 'event')} behind${lagDuration}`;
  return [
    ...formatField(forgeName, issue, ...formatTruncatedList(requests, 3, String, (count) => `and ${count} more`)),
    ...formatField('Sync', pendingEventCount > 0 || problem ? lagDescription : 'up to date', problem),
  ];
}
