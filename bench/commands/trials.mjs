import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createBenchEnvironment } from '../machine.mjs';
import { ROUNDS } from './stopwatch.mjs';

const MAX_TRIALS_PER_ROUND = 100;

// Random hypotheses share no words, so none repeats a pitfall.
const PLANNER_SCRIPT = `
const hypotheses = Array.from({ length: process.argv[1] }, () => ({ hypothesis: 'Try ' + crypto.randomUUID() }));
fs.writeFileSync(process.env.CODEARMY_REPLY, JSON.stringify({ hypotheses }))`;
const EXECUTOR_SCRIPT = 'echo "$CODEARMY_TASK" >trial';
// Only trial-1 improves, and never significantly, so each `accept` of it runs the confirmation again.
const MEASURE_SCRIPT = `
ms=100
if grep -qsx trial-1 trial; then ms=$((CODEARMY_SAMPLE % 3 ? 80 : 150)); fi
echo "{\\"ms\\": $ms}"`;

/** Completes a run of about `count` trials. Each command then opens it again. */
export async function timeTrialsCommands(trialCount, stopwatch) {
  const environment = createBenchEnvironment({ tasks: [] });
  const rounds = Math.ceil(trialCount / MAX_TRIALS_PER_ROUND);
  const trialsPerRound = Math.ceil(trialCount / rounds);
  const FILE = join(environment.dir, 'trials.json');
  const trials = {
    objective: 'Be faster',
    measure: MEASURE_SCRIPT,
    primary_metric: { name: 'ms', direction: 'lower' },
    runs: 1,
    confirm_runs: 5,
    rounds,
    max_parallel_trials: trialsPerRound,
    reviewers: [],
    parallel: 8,
    sandbox: false,
    setup: [],
    verify: [],
    roles: {
      planner: { command: [process.execPath, '-e', PLANNER_SCRIPT, String(trialsPerRound)] },
      executor: { command: ['sh', '-c', EXECUTOR_SCRIPT] },
    },
  };
  writeFileSync(FILE, JSON.stringify(trials));
  const { time, timeUntilIdle, getStatus } = stopwatch.bindRun(environment, 'race', { FILE });
  try {
    await environment.cli('up');
    await time('trials FILE --id ID --local');
    for (let round = 1; round <= ROUNDS; round++) {
      await stopwatch.record('status ID, of trials', () => environment.cli('status', 'race'));
      await timeUntilIdle('accept ID trial-1');
      await timeUntilIdle('trials upsert-trial ID --hypothesis TEXT', { TEXT: `Extra idea ${round}` });
      await timeUntilIdle('trials add-review ID trial-2 concern -m TEXT', { TEXT: `Doubt ${round}` });
      await timeUntilIdle('trials add-pitfall ID TEXT', { TEXT: `Dead end ${round} — no gain` });
    }
    const finalStatus = await getStatus();
    assert.deepEqual([finalStatus.state, finalStatus.trials.length], ['completed', rounds * trialsPerRound + ROUNDS]);
    assert.equal(finalStatus.trials[1].reviews.length, ROUNDS, 'reviews');
    assert.equal(
      environment.git('for-each-ref', 'refs/heads/opt').match(/\n/g).length,
      finalStatus.trials.length,
      'branches',
    );
    await stopwatch.record('clean ID, of trials', () => environment.cli('clean', 'race'));
  } finally {
    await environment.close();
  }
}
