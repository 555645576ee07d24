import { formatUsd } from '../src/lib/text.ts';

const RELATIVE_UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const formatCost = (usd: number | null | undefined): string => (typeof usd === 'number' ? formatUsd(usd) : '–');

export const formatCount = (count: number, language: string): string =>
  count.toLocaleString(language, { notation: 'compact', maximumFractionDigits: 1 });

export function formatDuration(ms: number): string {
  const seconds = Math.round(Math.max(0, ms) / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds < 10) return `${Math.round(Math.max(0, ms) / 100) / 10}s`;
  if (minutes < 1) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function formatRelativeTime(time: number, now: number, language: string): string {
  const [unit, unitMs] = RELATIVE_UNITS.find(([, ms]) => now - time >= ms) ?? ['second', Infinity];
  return new Intl.RelativeTimeFormat(language, { numeric: 'auto' }).format(Math.trunc((time - now) / unitMs), unit);
}

export const formatDateTime = (time: number, language: string): string =>
  new Date(time).toLocaleString(language, { dateStyle: 'medium', timeStyle: 'short' });
