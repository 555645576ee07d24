import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { inspectSource } from '../../../src/platform/git/source.ts';
import { assertSameBase, resolveContinuedRepository } from '../../../src/runtime/launch/relocate.ts';
import { SourceCache } from '../../../src/runtime/launch/sources.ts';
import { createGitEnvironment } from '../../platform/git/repos.ts';

async function createBatch() {
  const environment = createGitEnvironment();
  const source = environment.initRepository('app', { 'a.txt': 'a\n' });
  const spec = { id: 'docs', kind: 'batch', repos: [await inspectSource(source, undefined, environment.env)] };
  const resolveRepository = (location) =>
    resolveContinuedRepository(new SourceCache(environment.env), spec, location, 'leave out --resume');
  return { ...environment, source, spec, resolveRepository };
}

describe('a run that is started again', () => {
  test('takes --repo as the new path of a repository that has moved, unless it is another one', async () => {
    const { source, initRepository, resolveRepository } = await createBatch();
    renameSync(source, `${source}-moved`);
    expect(await resolveRepository(`${source}-moved`)).toBe(`${source}-moved`);
    await expect(resolveRepository(initRepository('other', { 'b.txt': 'b\n' }))).rejects.toThrow(
      'lacks the base commit',
    );
  });

  test('refuses --repo with a copy of a repository that still exists', async () => {
    const { source, root, runGit, resolveRepository } = await createBatch();
    runGit(root, 'clone', '-q', source, 'copy');
    await expect(resolveRepository(`${root}/copy`)).rejects.toThrow(
      `which works on ${source}. Give that as --repo, or leave out --resume.`,
    );
  });

  test('takes the same --base after its branch has advanced, and refuses another', async () => {
    const { source, spec, env, runGit, commitFiles } = await createBatch();
    commitFiles(source, { 'b.txt': 'b\n' });
    runGit(source, 'branch', 'develop');
    await expect(assertSameBase(spec, source, 'main', env)).resolves.toBeUndefined();
    await expect(assertSameBase(spec, source, 'develop', env)).rejects.toThrow('Leave out --base');
  });
});
