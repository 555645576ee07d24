// Four chains of five tasks, with checks, reviews and two reworks: the time that a run spends in each task's pipeline.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { computeMedian, createBenchEnvironment, measureSeconds, roundValue } from './machine.mjs';

const REWORKED_IDS = ['a-2', 'b-4'];
/** Five tasks (4 + 1 + 3 s) and a rework (2 + 1 + 3 s), if each starts only once its dependency is approved. */
const SEQUENTIAL_BOUND_SECONDS = 46;

const tasks = ['a', 'b', 'c', 'd'].flatMap((chain) =>
  [1, 2, 3, 4, 5].map((index) => ({
    id: `${chain}-${index}`,
    title: `Write ${chain}-${index}.txt`,
    depends_on: index > 1 ? [`${chain}-${index - 1}`] : [],
  })),
);

/** Runs the workload by default and with `--stack`, in turn. `checkout` is another build, which gets only the first. */
export async function timePipeline({ runs, checkout }) {
  const argsByMode = checkout ? { default: [] } : { default: [], '--stack': ['--stack'] };
  const results = [];
  for (let run = 0; run < Number(runs); run++)
    for (const [mode, args] of Object.entries(argsByMode)) results.push({ mode, ...(await timeRun(checkout, args)) });
  return Object.fromEntries(
    Object.keys(argsByMode).map((mode) => {
      const modeResults = results.filter((result) => result.mode === mode);
      const seconds = computeMedian(modeResults.map((result) => result.seconds));
      const row = {
        seconds: roundValue(seconds),
        'times the sequential bound': roundValue(seconds / SEQUENTIAL_BOUND_SECONDS),
        'task calls': Math.max(...modeResults.map((result) => result.callCount)),
      };
      return [mode, row];
    }),
  );
}

/** Fails unless each task landed once, in its approved version. */
async function timeRun(checkout, args) {
  const environment = createBenchEnvironment({
    tasks,
    checkout,
    reviewer: true,
    acceptor: true,
    verify: ['sleep 1'],
    agentCommand: [fileURLToPath(new URL('pipeline-agent.sh', import.meta.url))],
    env: { BENCH_REWORKS: REWORKED_IDS.join(' ') },
  });
  try {
    await environment.cli('up');
    const seconds = await measureSeconds(() => environment.run('pipeline', ...args));
    assert.equal(Number(environment.git('rev-list', '--count', 'main..codearmy/pipeline')), tasks.length);
    for (const { id } of tasks)
      assert.equal(
        environment.git('show', `codearmy/pipeline:${id}.txt`),
        `attempt ${REWORKED_IDS.includes(id) ? 2 : 1}\n`,
      );
    return { seconds, callCount: readFileSync(environment.log, 'utf8').trim().split('\n').length };
  } finally {
    await environment.close();
  }
}
