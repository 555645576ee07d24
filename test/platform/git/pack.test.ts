import { expect, test } from 'vitest';
import { repackPeriodically } from '../../../src/platform/git/pack.ts';
import { createLocalProject, pathExists } from './repos.ts';

test('a clone that is used often gets packed, and loses no work that is saved meanwhile', async () => {
  const { clone, commitWork, runGitInClone } = await createLocalProject();
  const manyFiles = Object.fromEntries(Array.from({ length: 2001 }, (_, i) => [`f${i}`, String(i)]));
  const { commit } = await commitWork('T1', manyFiles);
  const countLooseObjects = () => Number.parseInt(runGitInClone('count-objects'), 10);
  for (let i = 0; i < 99; i++) await repackPeriodically(clone);
  const before = countLooseObjects();

  const [second] = await Promise.all([commitWork('T2', { 'b.txt': 'b' }, commit), repackPeriodically(clone)]);
  expect([before > 2000, countLooseObjects() < 10, pathExists(clone.dir, 'refs/codearmy/work/T1')]).toEqual([
    true,
    true,
    false,
  ]);
  expect(runGitInClone('rev-parse', 'codearmy/work/T1', 'codearmy/work/T2')).toBe(`${commit}\n${second.commit}`);
  expect(runGitInClone('fsck', '--no-dangling')).toBe('');
});
