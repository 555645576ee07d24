import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildDirectoryEntries, syncDirectory } from '../../../src/platform/git/worktree/sync-directory.ts';
import { createTempDirectory } from '../../support/files.ts';

async function createSyncedDirectory() {
  const root = createTempDirectory();
  const [directory, outside] = [join(root, 'git'), join(root, 'outside')];
  const files = { config: 'original', 'refs/heads/main': 'commit', 'hooks/': '', modules: null };
  const runSync = () => syncDirectory(directory, buildDirectoryEntries(files));
  await runSync();
  fs.mkdirSync(outside);
  return { directory, outside, config: join(directory, 'config'), runSync };
}

describe('syncDirectory', () => {
  test('removes added entries and restores edited ones, except under a kept name', async () => {
    const { directory, config, runSync } = await createSyncedDirectory();
    for (const name of ['objects', 'modules']) fs.mkdirSync(join(directory, name));
    for (const path of ['config', 'hooks/pre-commit', 'objects/a', 'modules/a'])
      fs.writeFileSync(join(directory, path), 'modified');
    await runSync();
    const expectedPaths = ['config', 'hooks', 'modules', 'modules/a', 'refs', 'refs/heads', 'refs/heads/main'];
    expect(fs.readdirSync(directory, { recursive: true }).sort()).toEqual(expectedPaths);
    expect(fs.readFileSync(config, 'utf8')).toBe('original');
  });

  test.each([
    ['hard', fs.linkSync],
    ['symbolic', fs.symlinkSync],
  ])('replaces a %s link to an equal file', async (_, createLink) => {
    const { outside, config, runSync } = await createSyncedDirectory();
    fs.renameSync(config, join(outside, 'file'));
    createLink(join(outside, 'file'), config);
    await runSync();
    fs.writeFileSync(join(outside, 'file'), 'modified');
    expect(fs.readFileSync(config, 'utf8')).toBe('original');
  });

  test('replaces a symbolic link to a directory without changing its target', async () => {
    const { directory, outside, runSync } = await createSyncedDirectory();
    fs.writeFileSync(join(outside, 'file'), '');
    fs.rmdirSync(join(directory, 'hooks'));
    fs.symlinkSync(outside, join(directory, 'hooks'));
    await runSync();
    expect([fs.readdirSync(join(directory, 'hooks')), fs.readdirSync(outside)]).toEqual([[], ['file']]);
  });
});
