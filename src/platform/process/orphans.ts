import { existsSync, realpathSync } from 'node:fs';
import { exec } from './exec.ts';
import { killProcessTrees, listProcesses, TAG_VARIABLE } from './kill.ts';

const VISIBLE_VARIABLE = new RegExp(` (HOME|PATH|${TAG_VARIABLE})=`);

/**
 * macOS hides the environment of system binaries such as `sh` and `sleep`, so a step's tag cannot identify one that has
 * left its parent and its group. This ends such a process if its working directory is inside `directory`. The user's
 * own processes there have a parent, a terminal or a readable environment. It does nothing on other platforms.
 */
export async function killUntaggedOrphans(directory: string): Promise<void> {
  if (process.platform !== 'darwin' || !existsSync(directory)) return;
  const orphans = (await listProcesses()).filter(
    ({ parent, terminal, commandAndEnv }) =>
      parent === 1 && terminal.startsWith('?') && !VISIBLE_VARIABLE.test(commandAndEnv),
  );
  if (orphans.length === 0) return;
  const { stdout } = await exec({
    command: ['lsof', '-w', '-a', '-d', 'cwd', '-u', String(process.getuid?.()), '-F', 'pn'],
    cwd: '/',
    // Under any other kind of locale, lsof escapes what is not ASCII.
    env: { PATH: `/usr/sbin:/usr/bin:${process.env.PATH}`, LC_ALL: 'en_US.UTF-8' },
  });
  const root = `${realpathSync.native(directory)}/`;
  const pids = [...stdout.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm)]
    .filter(([, pid, cwd]) => `${cwd}/`.startsWith(root) && orphans.some((row) => row.pid === Number(pid)))
    .map(([, pid]) => Number(pid));
  if (pids.length > 0) await killProcessTrees(pids);
}
