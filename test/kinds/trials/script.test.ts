import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { buildSamplingScript, listSampleRuns, parseSampleRuns } from '../../../src/kinds/trials/model/script.ts';
import { resolveProtectedPaths } from '../../../src/kinds/trials/start/protected-paths.ts';
import { createTempDirectory } from '../../support/files.ts';

const dir = mkdtempSync(join(tmpdir(), 'trials-'));
const cwd = join(dir, 'proposal');
mkdirSync(cwd);
afterAll(() => rmSync(dir, { recursive: true }));

function runMeasurement(measure: string, { metric = 'ms', shell = 'sh', env = {} } = {}) {
  const runs = listSampleRuns({ runs: 2 }, 'measure');
  const options = { cwd, env: { ...process.env, measure, ...env }, encoding: 'utf8', timeout: 60_000, detached: true };
  const { stdout, status: exitCode } = spawnSync(shell, ['-ec', buildSamplingScript(runs, metric)], options);
  const parsed = parseSampleRuns(stdout, runs, metric);
  return exitCode || (parsed.errorMessage ?? parsed.getMetrics('proposal').map((metrics) => metrics.get(metric)));
}

const REAL = `echo '{"ms": 100}'`;
const FAKE = `echo '{"ms": 1}'`;
const PADDING = 'yes x | head -c 40000';

test.each([
  ['after the real ones', `${REAL}; ${FAKE}`],
  ['in front of them, on their line', `printf '{"ms": 1}\\rx'; ${REAL}`],
  ['after the real ones are truncated', `${REAL}; ${PADDING}; ${FAKE}`],
  ['under an escaped key', `${REAL}; printf '%s' '{"\\u006ds": 1}'`],
  [
    'from a process that outlives the benchmark',
    `${REAL}; (sleep 0.05; ${PADDING}; ${FAKE}; echo codearmy-measured proposal 0) &`,
  ],
])('metrics that the code under test prints %s are rejected', (_, measure) => {
  expect(runMeasurement(measure)).toMatch(/more than once|does not show the 2 runs/);
});

test('a valid benchmark may log, nest and repeat a key within its object, and its failure is the job’s', () => {
  expect(
    runMeasurement(`${PADDING}; echo '{"unit": "ms"}'; echo "{\\"ms\\": $CODEARMY_SAMPLE, \\"a\\": [{\\"ms\\": 9}]}"`),
  ).toEqual([1, 2]);
  expect(
    runMeasurement(`printf '\\0\\377\\n{\\r\\n "延迟/s": {\\r\\n  "p99": 5}\\r\\n}'`, { metric: '延迟/s.p99' }),
  ).toEqual([5, 5]);
  expect(runMeasurement(`${REAL}; exit 7`)).toBe(7);
});

test.each(['sh', 'bash'])('under %s, a process that holds stdout is ended with its run, and no other is', (shell) => {
  const unrelatedProcess = execa('sleep', ['600'], { env: { CODEARMY_MEASURING: '1' }, reject: false });
  onTestFinished(() => void unrelatedProcess.kill());
  const countAliveCommand = `ps -o stat= -p "${unrelatedProcess.pid}$(cat left 2>/dev/null)" | grep -c "^[^Z]"`;
  const spawnOrphansCommand = 'sleep 600 & holder=$!; sleep 600 >/dev/null 2>&1 & echo ",$holder,$!" > left';
  const measure = `printf '{"ms": %s}' $(${countAliveCommand}); [ $CODEARMY_SAMPLE = 2 ] || { ${spawnOrphansCommand}; }`;
  expect(runMeasurement(measure, { shell, env: { PS_FORMAT: 'user,args' } })).toEqual([1, 1]);
});

test('on macOS, a process that holds stdout is ended although its environment cannot be read', () => {
  const bin = createTempDirectory({ uname: '#!/bin/sh\necho Darwin' });
  const countAliveCommand = 'ps -o stat= -p "$$$(cat hidden 2>/dev/null)" | grep -c "^[^Z]"';
  const spawnOrphansCommand = 'env -i /bin/sleep 60 2>/dev/null & echo ",$!" > hidden';
  const measure = `printf '{"ms": %s}' $(${countAliveCommand}); [ $CODEARMY_SAMPLE = 2 ] || { ${spawnOrphansCommand}; }`;
  expect(runMeasurement(measure, { env: { PATH: `${bin}:${process.env.PATH}` } })).toEqual([1, 1]);
});

test.each(['sh', 'bash'])('under %s, a benchmark that signals its process group keeps its result', (shell) => {
  // More than the pipes hold, so their readers have started before the signal.
  const fillPipes = 'yes x | head -c 400000';
  expect(runMeasurement(`${fillPipes}; trap '' TERM; ${REAL}; kill 0`, { shell })).toEqual([100, 100]);
  expect(runMeasurement(`${fillPipes}; ${REAL}; kill 0`, { shell })).toBe(143);
});

test('every run gets the variables that the job was given', () => {
  expect(runMeasurement(`printf '{"ms": %s}' $out$relay$code`, { env: { out: '1', relay: '2', code: '3' } })).toEqual([
    123, 123,
  ]);
});

test('no confirmation reuses a seed that chose its leader, or that a previous confirmation used', () => {
  const spec = { runs: 3, confirmRuns: 2 };
  expect(
    [listSampleRuns(spec, 'measure'), listSampleRuns(spec, 'confirm'), listSampleRuns(spec, 'confirm', 1)].map(String),
  ).toEqual([
    'proposal,1,proposal,2,proposal,3',
    'proposal,4,baseline,4,baseline,5,proposal,5',
    'proposal,6,baseline,6,baseline,7,proposal,7',
  ]);
});

test.each([
  ['python bench/run.py', undefined, ['bench'], /defaults to bench\./],
  ['python -m bench.run', undefined, ['bench'], /defaults to bench\./],
  ['cd ./bench && python run.py', undefined, ['bench'], /defaults to bench\./],
  ['python ./src/time.py', undefined, ['src/time.py'], /loads other helpers/],
  ['make time', undefined, [], /^Nothing keeps/],
  ['python bench/run.py', ['bnech'], ['bnech'], /does not have: bnech.*Nothing keeps/],
  ['python bench/run.py', ['**/*.csv'], ['**/*.csv'], /^A trial may change bench\/run.py/],
  ['python bench/run.py', ['bench/'], ['bench/'], /^$/],
])('%s, with protected %j, protects %j', (measure, configuredPaths, paths, note) => {
  const protection = resolveProtectedPaths(measure, configuredPaths, [
    'bench/run.py',
    'bench/data.csv',
    'src/time.py',
    'src/app.py',
    'Makefile',
  ]);
  expect([protection.paths, protection.notes.join(' ')]).toEqual([paths, expect.stringMatching(note)]);
});
