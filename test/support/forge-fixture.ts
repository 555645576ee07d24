import { mkdirSync } from 'node:fs';
import { execaSync } from 'execa';
import { ensureMergeRequest } from '../../src/integrations/forge/merge-request.ts';
import { getHomePaths, getRunPaths } from '../../src/platform/home/paths.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { PROJECT } from './fake-forge.ts';
import { createTempDirectory } from './files.ts';

/** A fake forge, its client, and the fields of a run record that `ensureMergeRequest` reads, with a real clone. */
export async function createForgeFixture(startFake, files = {}) {
  const directory = createTempDirectory();
  const paths = getRunPaths(getHomePaths(directory), 'run');
  const env = { PATH: process.env.PATH, HOME: directory, GIT_CONFIG_NOSYSTEM: '1' };
  await saveShellEnv(paths, env, {});
  mkdirSync(paths.clone('repo'), { recursive: true });
  const runGit = (args, input = '') =>
    execaSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], {
      cwd: paths.clone('repo'),
      env,
      extendEnv: false,
      input,
    }).stdout;
  runGit(['init', '--bare']);
  for (const [path, text] of Object.entries(files))
    runGit(['update-index', '--add', '--cacheinfo', '100644', runGit(['hash-object', '-w', '--stdin'], text), path]);
  const tree = runGit(['write-tree']);
  const createCommit = (message, parent) =>
    runGit(['commit-tree', tree, '-m', message, ...(parent ? ['-p', parent] : [])]);
  const base = createCommit('Base');
  runGit(['branch', 'main', base]);

  const fake = await startFake({ from: paths.clone('repo') });
  const forge = await fake.createClient();
  const config = { id: fake.id, url: fake.url, project: PROJECT.path };
  const repos = [{ name: 'repo', branch: 'a', baseRef: 'refs/heads/main', baseCommit: base }];
  const record = { paths, state: { createdAt: 1 }, spec: { id: 'run', repos, config: { [fake.id]: config } } };
  let desired = { key: 'a', repo: 'repo', branch: 'a', title: 'Fixes #1', description: 'About', state: 'draft' };
  let synced: unknown;
  async function syncRequest(changes) {
    desired = { ...desired, ...changes };
    synced = await ensureMergeRequest(forge, record, desired, synced);
  }
  return { fake, forge, config, record, base, createCommit, syncRequest };
}
