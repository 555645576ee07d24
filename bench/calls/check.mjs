// The repository's check. Its nth execution fails or not by the seed alone. It also fails for an inconsistent lock file.
import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { computeRandom, FLAKY_FAILURE_RATE } from './workload.mjs';

const counterFile = `${process.env.BENCH_LOG}.checks`;
appendFileSync(counterFile, '.');
const isFlaky = computeRandom(process.env.BENCH_SEED, 'check', statSync(counterFile).size) < FLAKY_FAILURE_RATE;
// A failure on the base would stop the run before its first call.
assert.ok(!isFlaky || !existsSync('features'), 'The test server did not start in time');

const [manifest, lock] = ['package.json', 'package-lock.json'].map((file) => JSON.parse(readFileSync(file, 'utf8')));
assert.deepEqual(lock.packages[''].dependencies, manifest.dependencies);
