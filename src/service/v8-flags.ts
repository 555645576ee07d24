import { setFlagsFromString } from 'node:v8';

/**
 * Call once the service has loaded its modules: under any flag, V8 rejects Node's cached code for the built-in ones,
 * and compiles them again in each thread.
 */
export function applyV8Flags(): void {
  // On a large machine V8 would let the heap grow to four times what is live.
  setFlagsFromString('--heap-growing-percent=30');
  // By default V8 optimizes hundreds of functions that run too seldom to repay it. Only Node 20 has this flag.
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=2000000');
}
