import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { killUntaggedOrphans } from '../../../src/platform/process/orphans.ts';
import { isRunning, killProcess } from '../../e2e/support/faults.ts';
import { createTempDirectory } from '../../support/files.ts';
import { stubPlatform } from '../../support/platform.ts';

/** Starts `command` in a new session and lets its parent exit. */
async function startOrphan(command: string, cwd: string): Promise<number> {
  const { stdout } = await execa('sh', ['-c', `${command} >/dev/null 2>&1 & echo $!`], { cwd, detached: true });
  onTestFinished(() => void killProcess(Number(stdout)));
  return Number(stdout);
}

describe('on macOS', () => {
  test('an orphan with no readable environment is ended by its working directory, and no other is', async (context) => {
    const root = createTempDirectory({ 'slot/src/a': '', 'slot2/a': '' });
    const commandWithoutEnv = 'env -i /bin/sleep 600';
    const orphan = await startOrphan(commandWithoutEnv, join(root, 'slot/src'));
    const child = execa('/bin/sleep', ['600'], { cwd: join(root, 'slot'), extendEnv: false, reject: false });
    onTestFinished(() => void child.kill());
    const unrelatedPids = [
      child.pid,
      await startOrphan(commandWithoutEnv, join(root, 'slot2')),
      await startOrphan('node -e "setTimeout(() => {}, 600000)"', join(root, 'slot')),
    ];
    const { stdout: parent } = await execa('ps', ['-o', 'ppid=', '-p', String(orphan)]);
    context.skip(Number(parent) !== 1, 'A subreaper adopts orphans on this machine');

    stubPlatform('darwin');
    await killUntaggedOrphans(join(root, 'slot'));
    expect([orphan, ...unrelatedPids].map(isRunning)).toEqual([false, true, true, true]);
  });
});
