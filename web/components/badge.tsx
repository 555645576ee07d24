import type { ReactNode } from 'react';
import { getLabel, useMessages } from '../messages/language.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'active' | 'neutral';

/** The states of runs, phases and tasks, and the results of steps. All others are neutral. */
const STATES_BY_TONE: [Tone, string[]][] = [
  ['good', ['completed', 'landed', 'done', 'approve']],
  ['warn', ['needs_human', 'paused', 'blocked', 'questions', 'rework', 'returned', 'limited']],
  ['bad', ['failed', 'damaged', 'rejected', 'reject', 'timeout', 'lost', 'refused', 'model_rejected']],
  ['active', ['planning', 'running', 'executing', 'review_pending', 'merging']],
];

export const getTone = (state: string): Tone =>
  STATES_BY_TONE.find(([, states]) => states.includes(state))?.[0] ?? 'neutral';

export const Badge = ({ tone, children }: { tone: Tone; children: ReactNode }) => (
  <span className="badge" data-tone={tone}>
    {children}
  </span>
);

export const StateBadge = ({ state }: { state: string }) => (
  <Badge tone={getTone(state)}>{getLabel(useMessages().states, state)}</Badge>
);
