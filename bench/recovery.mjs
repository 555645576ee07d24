import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { computeMedian, createBenchEnvironment, measureSeconds, roundValue } from './machine.mjs';

const ROUNDS = 5;
const createTasks = (count, title) => Array.from({ length: count }, (_, i) => ({ id: `t${i + 1}`, title }));

/** Times a restart until the next agent starts, and `abort` until the last agent has exited. */
export async function timeRecovery() {
  const cases = {
    'worker killed: `up` to the next agent': () => timeRestart(['pid']),
    'worker and server killed: `up` to the next agent': () => timeRestart(['pid', 'server_pid']),
    'server killed: to the next agent': () => timeRestart(['server_pid']),
    '`abort` to 8 agents gone': timeAbort,
  };
  const rows = [];
  for (const [name, runScenario] of Object.entries(cases)) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) times.push(await runScenario());
    rows.push({
      case: name,
      'median seconds': roundValue(computeMedian(times)),
      worst: roundValue(Math.max(...times)),
    });
  }
  return rows;
}

const timeRestart = (pidKeys) =>
  withRunningAgents(createTasks(16, 'sleep 1'), async (environment, service) => {
    // Suspended until the agents have exited, so that the next step is due immediately.
    for (const key of pidKeys) process.kill(service[key], 'SIGSTOP');
    await waitUntil(() => countLogLines(environment, 'end') >= 8);
    for (const key of pidKeys) process.kill(service[key], 'SIGKILL');
    return measureSeconds(() =>
      Promise.all([
        pidKeys.includes('pid') && environment.cli('up'),
        waitUntil(() => countLogLines(environment, 'start') > 8),
      ]),
    );
  });

const timeAbort = () =>
  withRunningAgents(createTasks(8, 'sleep 987'), async (environment) => {
    const aborting = environment.cli('abort', 'bench');
    const time = await measureSeconds(() =>
      waitUntil(async () => !(await execa`ps ax -o command=`).stdout.includes('sleep 987')),
    );
    await aborting;
    return time;
  });

async function withRunningAgents(tasks, measure) {
  const environment = createBenchEnvironment({ tasks });
  try {
    const service = JSON.parse((await environment.cli('up', '--json')).stdout);
    await environment.run('bench', '--detach');
    await waitUntil(() => countLogLines(environment, 'start') === 8);
    const time = await measure(environment, service);
    await environment.cli('abort', 'bench').catch(() => {});
    return time;
  } finally {
    await environment.close();
  }
}

const countLogLines = ({ log }, word) => readFileSync(log, 'utf8').split(`${word} `).length - 1;

async function waitUntil(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Still waiting for ${condition}`);
    await sleep(20);
  }
}
