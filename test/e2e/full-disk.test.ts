import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import {
  EDIT_AND_HANG,
  expectExit,
  findRunProcesses,
  listLandedTasks,
  REVIEW_ROLES_DISABLED,
  waitForEdit,
} from './support/faults.ts';

const DISK_SIZE_MB = 64;
const environment = await createTestEnvironment();
const { root } = environment.home;
mkdirSync(root);
const isMounted = !execaSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_SIZE_MB}m`, 'tmpfs', root], { reject: false })
  .failed;
afterAll(async () => {
  await environment.runCli(['down']);
  if (isMounted) execaSync('umount', ['--lazy', root]);
  await environment.close();
});

test.for(['up', 'down'])(
  'a disk that fills with the service %s pauses the run, which resumes once space is freed',
  async (service, { skip }) => {
    skip(!isMounted, 'mounting a tmpfs is not allowed here');
    let hasFreeSpace = false;
    const run = environment.createCampaign({
      tasks: [createTask('A'), createTask('B', { depends_on: ['A'] })],
      config: { roles: REVIEW_ROLES_DISABLED },
      agent: (call) => (call.task === 'B' && !hasFreeSpace ? EDIT_AND_HANG : undefined),
    });
    await expectExit(run.start(['--detach']));
    await waitForEdit(run, 'B');
    await expectExit(environment.runCli([service]));
    const fillerFile = join(root, 'hog');
    expect(() => writeFileSync(fillerFile, Buffer.alloc(DISK_SIZE_MB << 20))).toThrow(/ENOSPC/);

    expect(await expectExit(run.runCommand('watch'), 3)).toMatch(/is full\. Free some space, then resume/);
    expect(findRunProcesses(run)).toEqual([]);
    expect(await expectExit(run.runCommand('resume'), 2)).toMatch(/still full/);

    rmSync(fillerFile);
    hasFreeSpace = true;
    await expectExit(run.runCommand('resume'));
    await expectExit(run.runCommand('watch'));
    expect([listLandedTasks(run), run.readLandedFile('half.txt')]).toEqual([['A', 'B'], 'half']);
    expect(run.calls.map((call) => `${call.task} ${call.attempt}`)).toEqual(['A 1', 'B 1', 'B 1']);
  },
);
