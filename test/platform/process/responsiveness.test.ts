import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createServerProbe, isUnresponsive } from '../../../src/platform/process/responsiveness.ts';

/** A server whose event loop is blocked for `blockedMs` once it listens. */
async function startBlockedServer(blockedMs: number) {
  const script = `const server = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1', () => {
    fs.writeSync(1, String(server.address().port));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${blockedMs});
  })`;
  const child = spawn(process.execPath, ['-e', script]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const [port] = await once(child.stdout, 'data');
  return { pid: child.pid, probe: createServerProbe(`127.0.0.1:${port}`) };
}

describe('isUnresponsive', () => {
  test('waits for a busy process for longer than for a stopped one', async () => {
    const { pid, probe } = await startBlockedServer(4500);
    expect(await isUnresponsive(pid, probe)).toBe(false);
  });

  test('reports a process that hangs without being stopped', async () => {
    const { pid, probe } = await startBlockedServer(Infinity);
    expect(await isUnresponsive(pid, probe, 2)).toBe(true);
  });
});
