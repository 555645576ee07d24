import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createSharedServiceEnvironment } from './support/environment.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

/** An npm registry that has the versions 1.0.0 and 1.1.0 of every package. It serves no tarballs. */
async function startRegistry() {
  const server = createServer(({ url }, response) => {
    const name = url.slice(1);
    const createVersion = (version) => [version, { name, version, dist: { tarball: `${address}/${name}.tgz` } }];
    const versions = Object.fromEntries(['1.0.0', '1.1.0'].map(createVersion));
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ name, 'dist-tags': { latest: '1.1.0' }, versions }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const address = `http://127.0.0.1:${server.address().port}`;
  return address;
}

test('two tasks that each add a dependency land with their pinned versions, and no further call', async () => {
  const manifest = { name: 'app', scripts: { prepare: 'exit 1' } };
  const run = environment.createCampaign({
    files: {
      'package.json': JSON.stringify(manifest, null, 2),
      '.npmrc': `registry=${await startRegistry()}\naudit=false\nupdate-notifier=false\n`,
    },
    tasks: ['left', 'right'].map((id) => ({ id, title: `Add ${id}` })),
    config: { setup: [], verify: [] },
    agent: ({ role, task }) =>
      role === 'executor' ? { sh: `npm install --package-lock-only --ignore-scripts ${task}@1.0.0` } : undefined,
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);

  const dependencies = { left: '^1.0.0', right: '^1.0.0' };
  expect(JSON.parse(run.readLandedFile('package.json'))).toEqual({ ...manifest, dependencies });
  expect(JSON.parse(run.readLandedFile('package-lock.json')).packages).toMatchObject({
    '': { dependencies },
    'node_modules/left': { version: '1.0.0' },
    'node_modules/right': { version: '1.0.0' },
  });
  for (const task of ['left', 'right']) expect(run.getCalledRoles(task)).toEqual(['executor', 'reviewer']);
  expect(all).toContain('had a conflict that needed no agent');
});
