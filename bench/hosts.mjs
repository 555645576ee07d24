import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createBenchEnvironment, measureSeconds, roundValue } from './machine.mjs';

const TASK_COUNT = 36;
const SLOTS_PER_HOST = 4;

/** The same run of sleeping agents on one worker and on three, each with its own home, over one Temporal server. */
export async function timeHosts(sleepSeconds) {
  const tasks = Array.from({ length: TASK_COUNT }, (_, i) => ({ id: `t${i + 1}`, title: `sleep ${sleepSeconds}` }));
  const rows = {};
  for (const workerCount of [1, 3]) {
    const time = await timeWithWorkers(workerCount, tasks);
    const ideal = (sleepSeconds * TASK_COUNT) / (SLOTS_PER_HOST * workerCount);
    rows[workerCount] = { seconds: roundValue(time), ideal, 'speed-up': roundValue((rows[1]?.seconds ?? time) / time) };
  }
  return rows;
}

async function timeWithWorkers(workerCount, tasks) {
  // This home provides only the Temporal server, and its repository as the remote.
  const server = createBenchEnvironment({ tasks: [] });
  const hosts = [];
  try {
    const { address } = JSON.parse((await server.cli('up', '--json')).stdout);
    const sharedEnv = { TEMPORAL_ADDRESS: address, CODEARMY_SIGNING_KEY: randomBytes(32).toString('hex') };
    const config = {
      parallel: SLOTS_PER_HOST,
      hosts: { remote: server.git('rev-parse', '--absolute-git-dir').trim() },
    };
    for (let i = 0; i < workerCount; i++)
      hosts.push(createBenchEnvironment({ tasks, config, env: { ...sharedEnv, CODEARMY_HOST: `host${i}` } }));
    await Promise.all(hosts.map((host) => host.cli('up')));

    const time = await measureSeconds(() => hosts[0].run('bench'));
    const calls = hosts.map(({ log }) => readFileSync(log, 'utf8').match(/^start/gm)?.length ?? 0);
    console.error(`${workerCount} of them: ${roundValue(time)} s, with calls shared as ${calls.join(' + ')}`);
    assert.equal(
      calls.reduce((sum, count) => sum + count),
      TASK_COUNT,
      'agent calls',
    );
    assert.equal(Number(hosts[0].git('rev-list', '--count', 'main..codearmy/bench')), TASK_COUNT);
    return time;
  } finally {
    for (const environment of [...hosts, server]) await environment.close();
  }
}
