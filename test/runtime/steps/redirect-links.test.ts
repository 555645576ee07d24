import { mkdirSync, readlinkSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { waitForFileClockTick } from '../../../src/platform/git/worktree/metadata.ts';
import { createLinkShims } from '../../../src/runtime/steps/redirect/links.ts';
import { createTempDirectory } from '../../support/files.ts';

test('a link that is added to PATH during a run is redirected, to the worktree of each step', async () => {
  const root = realpathSync(createTempDirectory());
  const [bin, directory] = [join(root, 'bin'), join(root, 'checkout')];
  for (const path of [bin, directory]) mkdirSync(path);
  writeFileSync(join(directory, 'cli.js'), '');
  const checkout = { directory, untracked: [], environments: [], hasPython: false };
  const createShims = (slot) => createLinkShims({ PATH: bin }, [{ checkout, worktree: `/${slot}` }], join(root, slot));
  expect(createShims('a')).toEqual({ PATH: bin });

  await waitForFileClockTick(join(root, 'clock'));
  symlinkSync(join(directory, 'cli.js'), join(bin, 'tool'));
  const targets = ['a', 'b'].map((slot) => readlinkSync(join(createShims(slot).PATH.split(':')[0], 'tool')));
  expect(targets).toEqual(['/a/cli.js', '/b/cli.js']);
});
