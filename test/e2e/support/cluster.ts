import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import getPort from 'get-port';
import { parse } from 'yaml';
import { HAS_BUBBLEWRAP } from '../../support/sandbox.ts';
import { CLI_PATH, createTestEnvironment } from './environment.ts';
import { findProcesses, killProcess, waitForServiceInfo, waitForTemporal, waitUntil } from './faults.ts';

/** Hosts that share only a Temporal server and a git server. Bubblewrap hides each one's files from the others. */
export async function createCluster(envs: Record<string, Record<string, string>>) {
  const [port, gitPort] = [await getPort({ host: '127.0.0.1' }), await getPort({ host: '127.0.0.1' })];
  const sharedEnv = { TEMPORAL_ADDRESS: `127.0.0.1:${port}`, CODEARMY_SIGNING_KEY: randomBytes(32).toString('hex') };
  const environments = await Promise.all(
    Object.entries(envs).map(([name, env]) => createTestEnvironment({ ...sharedEnv, CODEARMY_HOST: name, ...env })),
  );
  const remote = mkdtempSync(join(tmpdir(), 'e2e-remote-'));
  const options = {
    env: { ...environments[0].env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    extendEnv: false,
    reject: false,
  };
  const runGit = (...args: string[]) => execaSync('git', args, { ...options, cwd: remote }).stdout;
  runGit('init', '--bare');

  const gitFlags = ['--listen=127.0.0.1', `--port=${gitPort}`, '--export-all', '--enable=receive-pack', remote];
  // The dynamic configuration of the Compose file's server.
  const dynamicConfig = parse(readFileSync(new URL('../../../docker/temporal.yaml', import.meta.url), 'utf8'));
  const settings = Object.entries(dynamicConfig).map(([name, [{ value }]]) => `${name}=${JSON.stringify(value)}`);
  const temporalFlags = [
    '--ip',
    '127.0.0.1',
    '--port',
    `${port}`,
    ...settings.flatMap((item) => ['--dynamic-config-value', item]),
  ];
  const servers = [
    execa(join(runGit('--exec-path'), 'git-daemon'), gitFlags, options),
    execa('temporal', ['server', 'start-dev', '--headless', ...temporalFlags], options),
  ];
  await waitForTemporal(port, options);

  const hosts = environments.map((environment) => {
    const hiddenDirs = [remote, ...environments.map(({ dir }) => dir)].filter((dir) => dir !== environment.dir);
    const isolationPrefix = HAS_BUBBLEWRAP
      ? ['bwrap', '--dev-bind', '/', '/', ...hiddenDirs.flatMap((dir) => ['--tmpfs', dir])]
      : [];
    const [program, ...args] = [...isolationPrefix, process.execPath, CLI_PATH, 'worker'];
    const host = {
      ...environment,
      name: environment.env.CODEARMY_HOST,
      pid: 0,
      stderr: '',
      async start(env = {}) {
        const worker = execa(program, args, { ...options, env: { ...environment.env, ...env }, cwd: environment.dir });
        worker.stderr.on('data', (text) => {
          host.stderr += text;
        });
        host.pid = (await waitForServiceInfo(environment)).pid;
      },
      async restart(env = {}) {
        killProcess(host.pid);
        await waitUntil(() => !findProcesses(`CODEARMY_HOME=${environment.home.root}`).includes(host.pid));
        await host.start(env);
      },
      /** Simulates the loss of the machine: kills the worker and its agents. */
      killAllProcesses: () =>
        [host.pid, ...findProcesses(`CODEARMY_HOME=${environment.home.root}`)].filter(Boolean).forEach(killProcess),
    };
    return host;
  });
  await Promise.all(hosts.map((host) => host.start()));

  async function close() {
    for (const host of hosts) host.killAllProcesses();
    for (const server of servers) server.kill('SIGKILL');
    await Promise.all(servers);
    for (const dir of [remote, ...environments.map((environment) => environment.dir)])
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  }
  return {
    hosts,
    url: `git://127.0.0.1:${gitPort}${remote}`,
    key: sharedEnv.CODEARMY_SIGNING_KEY,
    runGit,
    close,
  };
}
