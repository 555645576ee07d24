import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { execa } from 'execa';
import { superviseProcess } from '../../../src/platform/process/supervisor.ts';

const WORKER_SOURCE = `
import { readFileSync } from 'node:fs';
import { superviseProcess } from '../../../src/platform/process/supervisor.ts';
const { launched, ...request } = JSON.parse(readFileSync(0, 'utf8'));
superviseProcess({ ...request, launch: async () => launched });`;

/**
 * Returns a `supervise` that starts the agent from a separate worker process, and adopts it once `crashWorker` has
 * killed that worker. The worker's program is built in `directory`.
 */
export async function createCrashingSupervisor(directory: string) {
  const outfile = join(directory, 'worker.cjs');
  const stdin = { contents: WORKER_SOURCE, resolveDir: fileURLToPath(new URL('.', import.meta.url)) };
  const define = { 'import.meta.url': JSON.stringify(import.meta.url) };
  await build({ stdin, outfile, define, bundle: true, platform: 'node' });
  let worker: ReturnType<typeof execa>;
  return {
    async supervise({ launch, ...request }) {
      const input = JSON.stringify({ ...request, launched: await launch() });
      worker = execa(process.execPath, [outfile], { input, detached: true, reject: false });
      await worker;
      return superviseProcess({ ...request, launch: () => Promise.reject(new Error('The agent was not adopted')) });
    },
    /** Kills the worker's process group, if it is still running. Returns the signal that ended the worker. */
    async crashWorker() {
      if (worker.exitCode === null && worker.signalCode === null) process.kill(-worker.pid, 'SIGKILL');
      return (await worker).signal;
    },
  };
}
