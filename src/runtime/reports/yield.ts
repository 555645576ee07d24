import { setImmediate } from 'node:timers/promises';

const TIME_SLICE_MS = 5;
let sliceEnd = 0;

/** For long loops: yields to the event loop once per `TIME_SLICE_MS`. */
export async function yieldToEventLoop(): Promise<void> {
  if (performance.now() < sliceEnd) return;
  await setImmediate();
  sliceEnd = performance.now() + TIME_SLICE_MS;
}
