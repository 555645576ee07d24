import { spawnSync } from 'node:child_process';

const canRun = (program: string, ...args: string[]) => Boolean(process.env.CI) || spawnSync(program, args).status === 0;

export const IS_MACOS = process.platform === 'darwin';

/** Installing bubblewrap requires root, so its tests are skipped where it is missing, except in CI on Linux. */
export const HAS_BUBBLEWRAP = !IS_MACOS && canRun('bwrap', '--unshare-user', '--ro-bind', '/', '/', 'true');

export const HAS_SANDBOX = IS_MACOS
  ? canRun('/usr/bin/sandbox-exec', '-p', '(version 1)(allow default)', 'true')
  : HAS_BUBBLEWRAP;
