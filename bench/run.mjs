// Usage: npm run bench -- [--runs N] [--cold] [workload... | recovery]
//        npm run bench -- hosts [--sleep SECONDS]
//        npm run bench -- calls [--seeds N] [--checkout DIRECTORY]
//        npm run bench -- pipeline [--runs N] [--checkout DIRECTORY]
//        npm run bench -- commands [--tasks N]
//        npm run bench -- dashboard [--tasks N]
//        npm run bench -- batch [--items N] [--size N] [--grow] [--panel]
// BENCH_KEEP=1 keeps the temporary directories. BENCH_VERBOSE=1 prints each time of `commands` as it is taken.
import { parseArgs } from 'node:util';
import { timeBatch } from './batch.mjs';
import { countCalls } from './calls.mjs';
import { timeCampaign } from './campaigns.mjs';
import { timeCommands } from './commands.mjs';
import { timeDashboard } from './dashboard.mjs';
import { timeHosts } from './hosts.mjs';
import { computeMedian, roundValue } from './machine.mjs';
import { timePipeline } from './pipeline.mjs';
import { timeRecovery } from './recovery.mjs';
import { WORKLOADS } from './workloads.mjs';

const options = {
  runs: { type: 'string', default: '1' },
  cold: { type: 'boolean' },
  tasks: { type: 'string', default: '500' },
  sleep: { type: 'string', default: '15' },
  items: { type: 'string', default: '1000' },
  size: { type: 'string', default: '20' },
  seeds: { type: 'string', default: '3' },
  checkout: { type: 'string' },
  grow: { type: 'boolean' },
  panel: { type: 'boolean' },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const workloadNames = [
  ...Object.keys(WORKLOADS),
  'pipeline',
  'calls',
  'commands',
  'recovery',
  'hosts',
  'batch',
  'dashboard',
];
const selectedNames = positionals.length > 0 ? positionals : workloadNames.filter((name) => name !== 'tasks-10000');
const unknownName = selectedNames.find((name) => !workloadNames.includes(name));
if (unknownName) {
  console.error(`There is no workload ${unknownName}. Choose from: ${workloadNames.join(', ')}`);
  process.exit(2);
}

const table = {};
for (const name of selectedNames.filter((candidate) => candidate in WORKLOADS)) {
  const { tasks, runs = 1, ideal } = WORKLOADS[name];
  const results = [];
  for (let i = 0; i < Number(values.runs); i++) results.push(await timeCampaign(WORKLOADS[name], values));
  const time = computeMedian(results.map((result) => result.time));
  table[name] = {
    seconds: roundValue(time),
    'ms a task': roundValue((1000 * time) / (runs * tasks.length)),
    ...(ideal && { 'times ideal': roundValue(time / ideal) }),
    'most agents': Math.max(...results.map((result) => result.peakAgentCount)),
    ...(!values.cold && { 'worker MB': Math.round(Math.max(...results.map((result) => result.workerMb))) }),
  };
  console.error(`${name}: ${table[name].seconds} s`);
}
if (Object.keys(table).length > 0) console.table(table);
if (selectedNames.includes('calls')) console.table(await countCalls(Number(values.seeds), values.checkout));
if (selectedNames.includes('pipeline')) console.table(await timePipeline(values));
if (selectedNames.includes('commands')) {
  const { rows, idle } = await timeCommands(Number(values.tasks));
  console.table(rows);
  console.table([idle]);
}
if (selectedNames.includes('dashboard')) {
  const { screens, totals } = await timeDashboard(Number(values.tasks));
  console.table(screens);
  console.table(totals);
}
if (selectedNames.includes('recovery')) console.table(await timeRecovery());
if (selectedNames.includes('hosts')) console.table(await timeHosts(Number(values.sleep)));
if (selectedNames.includes('batch')) {
  const { rows, totals } = await timeBatch({ ...values, items: Number(values.items), size: Number(values.size) });
  console.table(rows);
  console.table([totals]);
}
