import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { execa } from 'execa';
import { createBenchEnvironment, ignoreWaitingExit } from '../machine.mjs';
import { createEditTasks } from '../workloads.mjs';

const IDLE_SECONDS = 60;

/** Measures the history events and CPU time of a run that is awaiting input. */
export async function measureIdleCost() {
  const environment = createBenchEnvironment({ tasks: createEditTasks(10) });
  try {
    await environment.run('waiting', '--approve-plan').catch(ignoreWaitingExit);
    const service = JSON.parse((await environment.cli('up', '--json')).stdout);
    await sleep(2000);
    const before = await sampleUsage(service);
    await sleep(IDLE_SECONDS * 1000);
    const after = await sampleUsage(service);
    return {
      'seconds idle': IDLE_SECONDS,
      ...Object.fromEntries(Object.keys(after).map((key) => [key, after[key] - before[key]])),
    };
  } finally {
    await environment.close();
  }
}

async function sampleUsage({ pid, server_pid, address }) {
  const connection = await Connection.connect({ address });
  const { workflow } = new Client({ connection });
  let eventCount = 0;
  for await (const { workflowId } of workflow.list())
    eventCount += (await workflow.getHandle(workflowId).describe()).historyLength;
  await connection.close();
  return {
    'history events': eventCount,
    'worker CPU seconds': await readCpuSeconds(pid),
    'server CPU seconds': await readCpuSeconds(server_pid),
  };
}

const readCpuSeconds = async (pid) =>
  (await execa`ps -o time= -p ${pid}`).stdout.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
