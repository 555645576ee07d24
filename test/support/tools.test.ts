import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { ensureOpenApiDescription } from './github/openapi.ts';
import { ensureMinimumGit, MINIMUM_GIT_VERSION } from './minimum-git.ts';
import { installClis } from './real-clis.ts';
import { getTemporalBinary } from './temporal.ts';

const readCliJson = (path: string) => JSON.parse(readFileSync(new URL(`../clis/${path}`, import.meta.url), 'utf8'));

test('Temporal and the pinned agent CLIs can be installed', { timeout: 300_000 }, async () => {
  const [temporal] = await Promise.all([getTemporalBinary(), installClis()]);
  expect((await execa(temporal, ['--version'])).stdout).toContain('Server');
  const { dependencies, devDependencies } = readCliJson('package.json');
  for (const [name, version] of Object.entries({ ...dependencies, ...devDependencies })) {
    expect(readCliJson(`node_modules/${name}/package.json`).version).toBe(version);
  }
});

test('the oldest supported git can be installed', { timeout: 300_000 }, async ({ skip }) => {
  const git = await ensureMinimumGit();
  skip(!git, 'micromamba is not on PATH');
  expect((await execa(git, ['--version'])).stdout).toBe(`git version ${MINIMUM_GIT_VERSION}`);
});

test("GitHub's OpenAPI description can be installed", { timeout: 300_000 }, async () => {
  expect((await ensureOpenApiDescription()).paths).toHaveProperty('/user');
});
