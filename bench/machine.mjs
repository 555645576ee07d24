import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const AGENT = fileURLToPath(new URL('agent.sh', import.meta.url));
// A repack in the background would slow whatever is timed next.
const GIT_SETTINGS = ['user.name=Bench', 'user.email=bench@example.invalid', 'gc.auto=0'];

/** Creates a temporary home and repository, with the workload's plan and settings. */
export function createBenchEnvironment(workload) {
  const { tasks, files = 20, sandbox = false, verify = [], reviewer, acceptor, maxAgents = 32, config, env } = workload;
  const { checkout = CHECKOUT, agentCommand = [AGENT], extraFiles = {} } = workload;
  const cliPath = resolve(checkout, 'dist/cli.js');
  const dir = mkdtempSync(join(tmpdir(), 'codearmy-bench-'));
  const [repo, home, log] = ['repo', 'home', 'log/agents'].map((name) => join(dir, name));
  const write = (file, text) => {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  };
  const git = (...args) =>
    execFileSync('git', [...GIT_SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
      cwd: repo,
      encoding: 'utf8',
    });
  for (let i = 0; i < files; i++)
    write(`${repo}/src/d${Math.floor(i / 50)}/f${i}.js`, `export const v${i} = ${i};\n`.repeat(30));
  for (const [path, text] of Object.entries(extraFiles)) write(join(repo, path), text);
  for (const step of ['init -qb main', 'add -A', 'commit -qm start', 'repack -adq']) git(...step.split(' '));

  const agent = { agent: 'command', command: agentCommand };
  const roles = {
    planner: agent,
    plan_reviewer: agent,
    executor: agent,
    architect: false,
    reviewer: reviewer ? agent : false,
    acceptor: acceptor ? agent : false,
  };
  write(log, '');
  write(`${dir}/plan.json`, JSON.stringify({ tasks }));
  write(
    `${dir}/config.json`,
    JSON.stringify({ parallel: 8, sandbox: sandbox && { write: [dirname(log)] }, verify, ...config }),
  );
  // With every role set here, no command looks for a real agent.
  write(`${home}/config.yaml`, JSON.stringify({ max_agents: maxAgents, roles }));

  const cli = (...args) =>
    execa(process.execPath, [cliPath, ...args], { cwd: repo, env: { ...env, CODEARMY_HOME: home, BENCH_LOG: log } });
  return {
    dir,
    repo,
    home,
    log,
    git,
    cli,
    run: (id, ...args) =>
      cli('run', 'Do every task', '--id', id, '--plan', `${dir}/plan.json`, '--config', `${dir}/config.json`, ...args),
    async close() {
      await cli('down');
      if (process.env.BENCH_KEEP) console.error(`Kept ${dir}`);
      else rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** Exit code 3 means that the run is awaiting input. */
export const ignoreWaitingExit = (error) => (error.exitCode === 3 ? error : Promise.reject(error));

export async function measureSeconds(work) {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

export const computeMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const roundValue = (value) => Number(value.toPrecision(3));
