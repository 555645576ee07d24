import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { getHomePaths, getRunPaths } from '../../../src/platform/home/paths.ts';
import { claimRunId, removeInterruptedStarts } from '../../../src/runtime/launch/claim.ts';
import { createTempDirectory } from '../../support/files.ts';

test("a killed start's directory is kept once it holds a file that no start writes", async () => {
  const home = getHomePaths(createTempDirectory());
  const [bare, used] = ['bare', 'used'].map((id) => getRunPaths(home, id));
  const listStartFiles = (paths) => [
    `${paths.record}/.starting/a.new`,
    paths.spec,
    `${paths.events}.123`,
    paths.plan('given-1'),
  ];
  const notes = join(used.record, 'campaign.md');
  for (const file of [...listStartFiles(bare), ...listStartFiles(used), notes]) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, '');
  }

  expect(await removeInterruptedStarts(home)).toEqual(['bare']);
  await expect(claimRunId(used, async () => {})).rejects.toThrow('is taken');
  expect([bare.record, notes].filter(existsSync)).toEqual([notes]);
});
