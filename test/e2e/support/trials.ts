import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { MODELS } from '../../../src/kinds/models.ts';
import { RunRecord } from '../../../src/store/run-record.ts';
import type { TestEnvironment } from './environment.ts';

/** A project whose metrics are the values in `params`. With `HANG` set, measuring it never ends. */
export const BENCHMARK_FILES = {
  params: 'MS=100 DECODE=10 ACC=1\n',
  'bench.sh': `. ./params; [ -z "$HANG" ] || sleep 600
echo "it's warming up"; echo "{\\"ms\\": $MS, \\"decode_latency\\": $DECODE, \\"accuracy\\": $ACC}"\n`,
};

const TRIALS_SETTINGS = {
  measure: "sh 'bench.sh'",
  primary_metric: { name: 'ms', direction: 'lower' },
  secondary_metrics: [{ name: 'decode_latency', direction: 'lower' }],
  gates: { accuracy: { direction: 'higher', budget: '0%' } },
  runs: 1,
  confirm_runs: 5,
  reviewers: ['reviewer'],
};

/** An executor action that appends `params` to the parameter file. */
export const createParamsAction = (params: string) => ({ sh: `echo '${params}' >> params` });

/** A trials run with scripted agents. `file` is its trials file, and `TRIALS_SETTINGS` is its configuration. */
export function createTrials(
  environment: TestEnvironment,
  { file = {}, config = {}, project = environment.createRepo(BENCHMARK_FILES), agent },
) {
  const run = environment.createCampaign({ project, agent, config: { trials: TRIALS_SETTINGS, ...config } });
  const path = join(environment.dir, `${run.id}-trials.json`);
  writeFileSync(path, JSON.stringify({ objective: 'Make it faster', ...file }));
  return {
    ...run,
    start: (args: string[] = [], options = {}) =>
      environment.runCli(['trials', path, '--id', run.id, '--config', run.configFile, ...args], {
        cwd: project.path,
        ...options,
      }),
    runTrialsCommand: (verb: string, ...args: string[]) => environment.runCli(['trials', verb, run.id, ...args]),
    readState: () => new RunRecord(run.paths, MODELS).state,
    readIndex: () => parse(run.readLandedFile('experiments/index.yaml')).trials,
  };
}

export const getVerdicts = (trials): string[] => trials.map(({ verdict }) => verdict);
