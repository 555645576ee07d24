import { spawnSync } from 'node:child_process';
import which from 'which';

const SYSTEM_PATH = '/usr/sbin:/usr/bin:/sbin:/bin';

export const findProgram = (name: string): string => which.sync(name, { path: SYSTEM_PATH });

/** Slurm's daemons require root. Their tests are skipped without root or the programs, except in CI on Linux. */
export const HAS_CLUSTER =
  (Boolean(process.env.CI) && process.platform === 'linux') ||
  (['slurmctld', 'slurmd', 'munged', 'sshd', 'ssh'].every((name) =>
    which.sync(name, { path: SYSTEM_PATH, nothrow: true }),
  ) &&
    spawnSync('unshare', ['-m', 'true']).status === 0);
