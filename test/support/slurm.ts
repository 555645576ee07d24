import { once } from 'node:events';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import getPort from 'get-port';
import { vi } from 'vitest';
import { findProgram } from './cluster-programs.ts';

/** The programs that codearmy runs to reach a cluster. A test adds `bin` to its PATH. */
const CLIENT_PROGRAMS = 'sbatch squeue scancel sacct ssh id du base64 gzip'.split(' ');

/** The daemons start login shells, which must find none of this machine's own settings. */
const WITHOUT_PROFILES = 'mount -t tmpfs none ~root && mount -t tmpfs none /etc/profile.d && exec "$@"';

/** A real one-node Slurm with no accounting, and a real sshd in front of it. Both are private, and on loopback. */
export async function startCluster() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'slurm-')));
  const resolvePath = (name: string) => join(dir, name);
  chmodSync(dir, 0o755);
  for (const name of ['state', 'spool', 'bin', 'home']) mkdirSync(resolvePath(name));
  for (const name of CLIENT_PROGRAMS) symlinkSync(findProgram(name), join(resolvePath('bin'), name));
  const [controllerPort, nodePort, sshPort] = [await getPort(), await getPort(), await getPort()];
  const env = { SLURM_CONF: resolvePath('slurm.conf') };
  const options = { env: { ...env, PATH: '/usr/sbin:/usr/bin:/sbin:/bin' }, extendEnv: false, cwd: dir };
  const run = (name: string, ...args: string[]) => execaSync(findProgram(name), args, options).stdout;

  writeFileSync(env.SLURM_CONF, renderSlurmConf(dir, controllerPort, nodePort));
  writeFileSync(resolvePath('sshd_config'), renderSshdConfig(dir, sshPort));
  run('mungekey', '-c', '-k', resolvePath('munge.key'));
  for (const key of ['host_key', 'user_key'])
    run('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', resolvePath(key));
  writeFileSync(
    resolvePath('known_hosts'),
    `[127.0.0.1]:${sshPort} ${readFileSync(resolvePath('host_key.pub'), 'utf8')}`,
  );
  writeFileSync(resolvePath('ssh_config'), renderSshConfig(dir, sshPort));
  // Real login nodes print a banner on stdout.
  writeFileSync(resolvePath('home/.bash_profile'), 'echo Welcome to the cluster\n');
  mkdirSync('/run/sshd', { recursive: true });

  const daemons = new Map();
  const startDaemon = (name: string, ...args: string[]) => {
    const command = ['-m', 'sh', '-c', WITHOUT_PROFILES, 'sh', findProgram(name), ...args];
    const log = { file: resolvePath(`${name}.log`), append: true };
    daemons.set(name, execa('unshare', command, { ...options, reject: false, stdout: 'ignore', stderr: log }));
  };
  const stopDaemon = async (name: string) => {
    const daemon = daemons.get(name);
    // Its output stays open for as long as a login session does.
    if (daemon.kill()) await once(daemon, 'exit');
  };
  const waitUntil = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
  const startSshd = async () => {
    startDaemon('sshd', '-D', '-e', '-f', resolvePath('sshd_config'));
    await waitUntil(() => run('ssh', '-F', resolvePath('ssh_config'), 'login', 'true'));
  };
  const listQueue = (format: string, states = 'all') =>
    run('squeue', '-h', '-t', states, '-o', format).split('\n').filter(Boolean);
  const close = async () => {
    for (const name of [...daemons.keys()].reverse()) await stopDaemon(name);
    rmSync(dir, { recursive: true, force: true });
  };

  try {
    startDaemon(
      'munged',
      '-F',
      ...['key-file', 'socket', 'pid-file', 'seed-file'].map(
        (option) => `--${option}=${resolvePath(MUNGE_FILES[option])}`,
      ),
    );
    await waitUntil(() => run('munge', '-n', '-S', resolvePath('munge.sock')));
    startDaemon('slurmctld', '-D');
    startDaemon('slurmd', '-D', '-N', 'n1');
    await startSshd();
    await waitUntil(() => {
      if (run('sinfo', '-h', '-o', '%t') !== 'idle') throw new Error(readFileSync(resolvePath('slurmd.log'), 'utf8'));
    });
  } catch (error) {
    await close();
    throw error;
  }

  const direct = { kind: 'slurm', workdir: resolvePath("jobs of o'neil") };
  return {
    env,
    bin: resolvePath('bin'),
    profile: resolvePath('home/.bash_profile'),
    run,
    listQueue,
    startSshd,
    stopSshd: () => stopDaemon('sshd'),
    /** Values for `resources`. */
    direct,
    overSsh: { ...direct, ssh: 'login', ssh_args: ['-F', resolvePath('ssh_config')] },
    /** How many jobs were ever submitted. Slurm numbers them from 1. */
    countSubmissions: () =>
      readFileSync(resolvePath('slurmctld.log'), 'utf8').match(/submit_batch_job: JobId=/g)?.length ?? 0,
    async close() {
      run('scancel', '-p', 'main');
      await vi.waitUntil(() => listQueue('%i', 'running,completing').length === 0, { timeout: 30_000 }).finally(close);
    },
  };
}

export type TestCluster = Awaited<ReturnType<typeof startCluster>>;

const MUNGE_FILES = {
  'key-file': 'munge.key',
  socket: 'munge.sock',
  'pid-file': 'munge.pid',
  'seed-file': 'munge.seed',
};

const renderSlurmConf = (dir: string, controllerPort: number, nodePort: number) => `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=${controllerPort}
SlurmdPort=${nodePort}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=${dir}/munge.sock
StateSaveLocation=${dir}/state
SlurmdSpoolDir=${dir}/spool
SlurmctldPidFile=${dir}/slurmctld.pid
SlurmdPidFile=${dir}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MinJobAge=2
KillWait=2
NodeName=n1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=8
PartitionName=main Nodes=n1 Default=YES State=UP
PartitionName=short Nodes=n1 MaxTime=1 State=UP
`;

const renderSshdConfig = (dir: string, port: number) => `ListenAddress 127.0.0.1:${port}
HostKey ${dir}/host_key
AuthorizedKeysFile ${dir}/user_key.pub
AuthenticationMethods publickey
StrictModes no
PidFile none
PermitUserRC no
KexAlgorithms curve25519-sha256
SetEnv HOME=${dir}/home SLURM_CONF=${dir}/slurm.conf
`;

const renderSshConfig = (dir: string, port: number) => `Host login
HostName 127.0.0.1
Port ${port}
IdentityFile ${dir}/user_key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile ${dir}/known_hosts
GlobalKnownHostsFile /dev/null
`;
