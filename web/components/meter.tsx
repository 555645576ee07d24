import type { Tone } from './badge.tsx';

/** Decorative: the same numbers are always shown as text beside it. */
export const Meter = ({ value, max, tone = 'active' }: { value: number; max: number; tone?: Tone }) => (
  <span className="meter" data-tone={tone}>
    <span style={{ width: `${max > 0 ? Math.min(100, (100 * value) / max) : 0}%` }} />
  </span>
);
