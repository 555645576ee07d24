import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readBlobs } from '../../../src/platform/git/blobs.ts';
import { listChanges } from '../../../src/platform/git/diff.ts';
import { updateRefs } from '../../../src/platform/git/refs.ts';
import { createLocalProject } from './repos.ts';

describe('git commands that stay for later requests', () => {
  test('concurrent requests each get their own response, however long', async () => {
    const files = { 'a.txt': 'a\n', 'big.txt': 'é\n'.repeat(200_000) };
    const { clone } = await createLocalProject(files);
    const paths = ['big.txt', 'a.txt', 'no\nfile', 'big.txt'];
    const responses = await Promise.all(paths.map((path) => readBlobs(clone, [`HEAD:${path}`])));
    expect(responses).toEqual(paths.map((path) => [files[path]]));
  });

  test('a commit that was made after the process started is found', async () => {
    const { clone, commitWork } = await createLocalProject();
    expect(await listChanges(clone, 'HEAD', 'HEAD')).toEqual([]);
    const { commit } = await commitWork('T1', { 'b.txt': 'b' });
    expect(await listChanges(clone, 'HEAD', commit)).toEqual([{ status: 'added', path: 'b.txt' }]);
  });

  test('a missing commit is an error, and not an empty diff', async () => {
    const { clone } = await createLocalProject();
    await expect(listChanges(clone, 'HEAD', 'f'.repeat(40))).rejects.toThrow(/lacks HEAD or f{40}/);
  });

  test('a rejected transaction changes no ref, and does not affect the next one', async () => {
    const { clone, commitWork, runGitInClone } = await createLocalProject();
    const { commit } = await commitWork('T1', { 'b.txt': 'b' });
    const [rejected, accepted] = await Promise.allSettled([
      updateRefs(clone, { 'refs/test/a': commit, 'refs/test/b': commit }, { 'refs/test/b': commit }),
      updateRefs(clone, { 'refs/test/c': commit }),
    ]);
    expect([rejected.reason.message, accepted.status]).toEqual([expect.stringContaining('refs/test/b'), 'fulfilled']);
    expect(runGitInClone('for-each-ref', '--format=%(refname)', 'refs/test')).toBe('refs/test/c');
  });

  test('another repository at the same path gets its own process', async () => {
    const [first, second] = [await createLocalProject({ 'a.txt': '1' }), await createLocalProject({ 'a.txt': '2' })];
    expect(await readBlobs(first.clone, ['HEAD:a.txt'])).toEqual(['1']);
    renameSync(first.clone.dir, `${first.clone.dir}.moved`);
    renameSync(second.clone.dir, first.clone.dir);
    expect(await readBlobs(first.clone, ['HEAD:a.txt'])).toEqual(['2']);
  });
});
