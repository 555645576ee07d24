import type { ApiOutput } from '../../api/client.ts';

export type RunSummary = ApiOutput<'GET /api/runs'>[number];

/** In order of urgency. */
export const GROUPS = ['attention', 'review', 'working', 'finished'] as const;
export type Group = (typeof GROUPS)[number];

export function getGroup({ state, needs, landed }: RunSummary): Group {
  if (needs.length > 0 || state === 'needs_human' || state === 'paused') return 'attention';
  if (state === 'completed' && !landed) return 'review';
  return state === 'planning' || state === 'running' ? 'working' : 'finished';
}
