import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, beforeEach, onTestFinished, vi } from 'vitest';
import { stopService } from '../../src/app/service-control/lifecycle.ts';
import { getHomePaths } from '../../src/platform/home/paths.ts';
import { getTemporalBinary } from '../support/temporal.ts';

const tempRoot = mkdtempSync(join(tmpdir(), 'codearmy-service-'));
afterAll(() => rmSync(tempRoot, { recursive: true, force: true }));

beforeEach(() => {
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env).filter((name) => /^(TEMPORAL|CODEARMY)_/.test(name))) {
    vi.stubEnv(name, undefined);
  }
  vi.stubEnv('TEMPORAL_CONFIG_FILE', join(tempRoot, 'none.toml'));
});

export const createTempDirectory = () => mkdtempSync(join(tempRoot, 'd'));

export const useTemporalBinary = async () =>
  vi.stubEnv('PATH', `${dirname(await getTemporalBinary())}:${process.env.PATH}`);

/** A home whose path is too long for a socket, and needs escaping in a URI, a shell and a unit file. */
export const createHomeWithSpecialCharacters = () =>
  getHomePaths(join(createTempDirectory(), `家 it's 100%? #$x ${'long'.repeat(20)}`));

export function createServiceHome() {
  const home = createHomeWithSpecialCharacters();
  onTestFinished(() => stopService(home).then(() => {}));
  return home;
}

/** Builds the fixture service as the real one is built. Another `label` makes another build. */
export async function buildWorker(label = 'one') {
  const outdir = createTempDirectory();
  symlinkSync(join(import.meta.dirname, '../../node_modules'), join(outdir, 'node_modules'));
  await build({
    entryPoints: [join(import.meta.dirname, 'fixtures/worker.ts')],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    banner: { js: `// ${label}` },
  });
  writeFileSync(join(outdir, 'package.json'), '{"type": "module"}');
  return join(outdir, 'worker.js');
}

export const waitUntil = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
