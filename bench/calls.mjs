import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { createRepositoryFiles, createTasks, toPlanTask } from './calls/workload.mjs';
import { createBenchEnvironment, ignoreWaitingExit, roundValue } from './machine.mjs';

const [AGENT, CHECK] = ['agent', 'check'].map((name) => fileURLToPath(new URL(`calls/${name}.mjs`, import.meta.url)));

/** Runs one 20-task campaign for each seed from 1 to `seedCount`, and returns a row for each and one of their means. */
export async function countCalls(seedCount, checkout) {
  const rows = {};
  for (let seed = 1; seed <= seedCount; seed++) rows[`seed ${seed}`] = await runSeed(seed, checkout);
  const results = Object.values(rows);
  const computeMean = (column) => results.reduce((sum, row) => sum + (row[column] ?? 0), 0) / seedCount;
  const columns = [...new Set(results.flatMap(Object.keys))];
  return { ...rows, mean: Object.fromEntries(columns.map((column) => [column, roundValue(computeMean(column))])) };
}

async function runSeed(seed, checkout) {
  const tasks = createTasks(seed);
  const environment = createBenchEnvironment({
    checkout,
    tasks: tasks.map((task) => toPlanTask(seed, task)),
    extraFiles: createRepositoryFiles(tasks),
    agentCommand: [process.execPath, AGENT],
    reviewer: true,
    acceptor: true,
    verify: ['"$BENCH_NODE" "$BENCH_CHECK"'],
    config: { parallel: 4, setup: [] },
    env: { BENCH_SEED: String(seed), BENCH_NODE: process.execPath, BENCH_CHECK: CHECK },
  });
  try {
    const blockedCount = await runToCompletion(environment);
    assertLanded(tasks, (path) => environment.git('show', `codearmy/calls:${path}`));
    const calls = readFileSync(environment.log, 'utf8').trim().split('\n').map(JSON.parse);
    const promptBytes = calls.reduce((sum, call) => sum + call.promptBytes, 0);
    const row = { 'calls a task': calls.length / tasks.length, 'bytes a task': Math.round(promptBytes / tasks.length) };
    for (const { cause } of calls) row[cause] = (row[cause] ?? 0) + 1;
    return { ...row, blocked: blockedCount };
  } finally {
    await environment.close();
  }
}

/** Retries each task that blocks, as a person would, and returns how often that was needed. */
async function runToCompletion({ run, cli }) {
  let blockedCount = 0;
  let result = await run('calls', '--json').catch(ignoreWaitingExit);
  while (result.exitCode !== 0) {
    const { tasks, reason } = JSON.parse(result.stdout);
    const blockedTasks = tasks.filter(({ state }) => state === 'blocked');
    blockedCount += blockedTasks.length;
    assert.ok(blockedTasks.length > 0 && blockedCount <= tasks.length, reason);
    for (const { id } of blockedTasks) await cli('retry', 'calls', id);
    result = await cli('watch', 'calls', '--json').catch(ignoreWaitingExit);
  }
  return blockedCount;
}

function assertLanded(tasks, readLandedFile) {
  const [routes, changelog, lock] = ['routes.js', 'CHANGELOG.md', 'package-lock.json'].map(readLandedFile);
  for (const { id, addsRoute = false, addsChangelogEntry = false, addsDependency = false } of tasks) {
    assert.match(readLandedFile(`features/${id}.js`), /^export /);
    assert.equal(routes.includes(`/${id}.js`), addsRoute, `the route of ${id}`);
    assert.equal(changelog.includes(`Add ${id}.`), addsChangelogEntry, `the changelog entry of ${id}`);
    assert.equal(lock.includes(`"node_modules/lib-${id}"`), addsDependency, `the dependency of ${id}`);
  }
}
