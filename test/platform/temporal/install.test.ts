import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { create } from 'tar';
import { expect, onTestFinished, test, vi } from 'vitest';
import { installTemporal } from '../../../src/platform/temporal/install.ts';
import { createTempDirectory } from '../../service/support.ts';

async function serveRelease(sha256?) {
  const dir = createTempDirectory();
  writeFileSync(join(dir, 'temporal'), '#!/bin/sh\necho installed', { mode: 0o755 });
  await create({ gzip: true, cwd: dir, file: join(dir, 'archive') }, ['temporal']);
  const bytes = readFileSync(join(dir, 'archive'));
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.end(bytes);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  vi.stubEnv('PATH', dir);
  const archive = { platform: 'any', sha256: sha256 ?? createHash('sha256').update(bytes).digest('hex') };
  const url = `http://127.0.0.1:${server.address().port}`;
  return { requests, release: { version: '9.9', url, archives: { [`${process.platform}-${process.arch}`]: archive } } };
}

test('concurrent installs download the release once, and say so', async () => {
  const { release, requests } = await serveRelease();
  const directory = createTempDirectory();
  const onProgress = vi.fn();
  const paths = await Promise.all([1, 2, 3].map(() => installTemporal(directory, { release, onProgress })));
  for (const path of paths) expect((await execa(path)).stdout).toBe('installed');
  expect(requests).toEqual(['/v9.9/temporal_cli_9.9_any.tar.gz']);
  expect(onProgress.mock.calls).toEqual([[expect.stringContaining(release.url)]]);
});

test('a download goes through the configured proxy', async () => {
  const { release } = await serveRelease();
  const proxy = createServer().on('connect', (_request, socket) => {
    const upstream = connect(Number(new URL(release.url).port), '127.0.0.1');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('http_proxy', `http://127.0.0.1:${proxy.address().port}`);
  vi.stubEnv('no_proxy', 'unused.invalid');
  const path = await installTemporal(createTempDirectory(), { release: { ...release, url: 'http://release.invalid' } });
  expect((await execa(path)).stdout).toBe('installed');
});

test('a download with the wrong checksum installs nothing', async () => {
  const { release } = await serveRelease('0'.repeat(64));
  const directory = createTempDirectory();
  await expect(installTemporal(directory, { release })).rejects.toThrow(/checksum.*TEMPORAL_ADDRESS/s);
  expect(readdirSync(directory)).toEqual(['installing']);
});
