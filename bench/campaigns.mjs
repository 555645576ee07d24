import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { createBenchEnvironment, measureSeconds } from './machine.mjs';

/** Times one workload from the command to its exit, and fails unless each task was called and landed as it should. */
export async function timeCampaign(workload, { cold }) {
  const { tasks, runs = 1, extraCalls = 0, maxAgents = 8 } = workload;
  const environment = createBenchEnvironment(workload);
  const ids = Array.from({ length: runs }, (_, i) => `bench-${i + 1}`);
  const memorySamples = [];
  let sampler;
  try {
    if (!cold) {
      const { pid } = JSON.parse((await environment.cli('up', '--json')).stdout);
      sampler = setInterval(
        async () => memorySamples.push(Number((await execa({ reject: false })`ps -o rss= -p ${pid}`).stdout) / 1024),
        1000,
      );
    }
    const time = await measureSeconds(() => Promise.all(ids.map((id) => environment.run(id))));

    const lines = readFileSync(environment.log, 'utf8').trim().split('\n');
    let [running, peakAgentCount] = [0, 0];
    for (const line of lines) {
      running += line.startsWith('start') ? 1 : -1;
      peakAgentCount = Math.max(peakAgentCount, running);
    }
    assert.equal(lines.length / 2, runs * tasks.length + extraCalls, 'agent calls');
    assert.ok(peakAgentCount <= maxAgents, `${peakAgentCount} agents ran at once`);
    for (const id of ids)
      assert.equal(Number(environment.git('rev-list', '--count', `main..codearmy/${id}`)), tasks.length);
    return { time, workerMb: Math.max(0, ...memorySamples), peakAgentCount };
  } finally {
    clearInterval(sampler);
    await environment.close();
  }
}
