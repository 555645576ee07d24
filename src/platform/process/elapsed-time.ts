const TICK_MS = 2000;
const suspensions: { from: number; to: number }[] = [];
let lastTickAt = Date.now();

/** Milliseconds from `start` to `end`, excluding system suspend. No clock provides this on both Linux and macOS. */
export function getElapsedExcludingSuspend(start: number, end: number): number {
  detectSuspension();
  const suspendedMs = suspensions.reduce(
    (sum, { from, to }) => sum + Math.max(0, Math.min(to, end) - Math.max(from, start)),
    0,
  );
  return Math.max(0, end - start - suspendedMs);
}

function detectSuspension(): void {
  const now = Date.now();
  if (now - lastTickAt > 5 * TICK_MS) suspensions.push({ from: lastTickAt, to: now });
  lastTickAt = now;
}

setInterval(detectSuspension, TICK_MS).unref();
