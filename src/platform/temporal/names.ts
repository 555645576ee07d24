// Several homes may share one Temporal namespace, so each name carries a tag of its home.
import { createHmac } from 'node:crypto';
import type { HomePaths } from '../home/paths.ts';
import { getHomeKey } from './key.ts';

export const getTaskQueue = (home: HomePaths): string => `codearmy-${getHomeTag(home)}`;

export const getWorkflowId = (home: HomePaths, runId: string): string => `${runId}-${getHomeTag(home)}`;

/** The Web UI's page for the latest workflow of `runId`. Undefined if `info.ui` is unknown. */
export function getRunUrl(info: { ui: string | null; namespace: string }, home: HomePaths, runId: string) {
  if (!info.ui) return undefined;
  const path = ['namespaces', info.namespace, 'workflows', getWorkflowId(home, runId)];
  return [info.ui, ...path.map(encodeURIComponent)].join('/');
}

const getHomeTag = (home: HomePaths) => createHmac('sha256', getHomeKey(home)).update('tag').digest('hex').slice(0, 10);
