// A separate entry point. `fork` blocks the parent in proportion to its memory size, so the worker delegates spawning
// to this small process.
import { serveRequest } from './coprocess.ts';
import type { SpawnRequest } from './spawn.ts';

process.on('message', ({ id, request }: { id: number; request: SpawnRequest }) => {
  serveRequest(request).then(
    (exited) => process.send?.({ id, exited }),
    ({ message, code }) => process.send?.({ id, error: { message, code } }),
  );
});

// Terminates its git processes too, so that none is still running when the next worker retries their step.
process.on('disconnect', () => process.kill(-process.pid, 'SIGTERM'));
