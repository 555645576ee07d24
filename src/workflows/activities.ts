import { type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';

/**
 * Creates a proxy whose activities the Web UI labels with `summary`. It is not encrypted, so it must hold no free text.
 * The process supervisor enforces a step's time limit, and a retry only adopts the running process.
 */
export const createActivityProxy = (summary: string, options?: ActivityOptions) =>
  proxyActivities<Activities>({
    summary,
    startToCloseTimeout: '365 days',
    heartbeatTimeout: '1 minute',
    retry: { initialInterval: '250ms', maximumInterval: '10s' },
    ...options,
  });

/** Returns `result` if it belongs to the step `key`, and throws otherwise. */
export function verifyResultKey<T extends { key: string }>(key: string, result: T): T {
  if (result?.key === key) return result;
  throw new Error(
    `Activity result has key ${result?.key}, expected ${key}: the payload is unsigned or belongs to another step`,
  );
}
