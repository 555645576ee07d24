import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { containsCommit } from '../../src/platform/git/refs.ts';
import { addsSecret } from '../../src/remote/leaks.ts';
import { createTransferCommit, readTransferCommit } from '../../src/remote/transfer-commit.ts';
import { createTempDirectory } from '../support/files.ts';

function createScratchClone() {
  const dir = createTempDirectory();
  const clone = { dir: join(dir, 'clone.git'), env: { PATH: process.env.PATH, HOME: dir } };
  execFileSync('git', ['init', '--quiet', '--bare', clone.dir], { env: clone.env });
  writeFileSync(join(dir, '.gitconfig'), '[core]\nautocrlf = true\n');
  const commitFiles = (files: object, options = {}) =>
    createTransferCommit(clone, {
      contents: new Map(Object.entries(files)),
      parents: [],
      secrets: [],
      ref: 'refs/x/y',
      ...options,
    });
  const readFiles = (commit: string, since?: string) =>
    readTransferCommit(clone, { commit, since }, async (files) =>
      Object.fromEntries([...files].map(([name, file]) => [name, file && readFileSync(file, 'utf8')])),
    );
  return { dir, clone, commitFiles, readFiles };
}

test('files arrive byte for byte whatever their names, masked, and only those that changed', async () => {
  const { dir, clone, commitFiles, readFiles } = createScratchClone();
  const texts = {
    '.gitattributes': '* text eol=crlf\n',
    'a/.git/config': 'x\r\ny\n',
    '%.b/-c *\n"\\中': '',
    gone: 'soon',
  };
  const first = await commitFiles(Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, { text }])));
  expect(await readFiles(first)).toEqual(texts);

  const file = join(dir, 'script');
  writeFileSync(file, 'key=Hunter2-Hunter2', { mode: 0o555 });
  const second = await commitFiles({ gone: null, script: { file } }, { base: first, secrets: ['Hunter2-Hunter2'] });
  expect(await readFiles(second, first)).toEqual({ gone: null, script: 'key=***************' });
  expect(
    await readTransferCommit(clone, { commit: second }, async (files) => statSync(files.get('script')).mode & 0o100),
  ).toBe(0o100);

  const third = await commitFiles(
    { 'script/inner': { text: 'done\n' }, script: null, a: { text: '' } },
    { base: second },
  );
  expect(await readFiles(third, second)).toEqual({
    'script/inner': 'done\n',
    script: null,
    a: '',
    'a/.git/config': null,
  });
  // After a restart there is no base, but hosts still look for earlier commits among the ancestors of the latest.
  const fresh = await commitFiles({ only: { text: 'one' }, removed: { file: `${file}.missing` } });
  expect(await readFiles(fresh)).toEqual({ only: 'one' });
  expect(await containsCommit(clone, 'refs/x/y', first)).toBe(true);

  writeFileSync(`${file}.big`, '');
  truncateSync(`${file}.big`, 101 << 20);
  await expect(commitFiles({ big: { file: `${file}.big` } })).rejects.toThrow('script.big is over 100 MB');
});

test('a secret is found in any new commit, even one that a later commit reverts', async () => {
  const { clone, commitFiles } = createScratchClone();
  const secrets = ['two\nlines of a key'];
  const base = await commitFiles({ old: { text: 'two\nlines of a key\n' } });
  const clean = await commitFiles({ other: { text: 'plain' } }, { base });
  const leaking = await commitFiles({ data: { text: '\0binary two\nlines of a key' } }, { base: clean });
  const reverted = await commitFiles({ data: null }, { base: leaking });
  const knownCommits = [base, 'refs/not/there'];
  expect(await addsSecret(clone, [clean], knownCommits, secrets)).toBe(false);
  expect(await addsSecret(clone, [reverted], knownCommits, secrets)).toBe(true);
});
