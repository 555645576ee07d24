import { setTimeout as sleep } from 'node:timers/promises';

/** The first truthy result of `check`, or undefined after `timeoutMs`. */
export async function pollUntil<T>(
  check: () => Promise<T | false | undefined>,
  timeoutMs: number,
  intervalMs = 20,
): Promise<T | undefined> {
  const deadline = performance.now() + timeoutMs;
  do {
    const result = await check();
    if (result) return result;
    await sleep(intervalMs);
  } while (performance.now() < deadline);
  return undefined;
}
