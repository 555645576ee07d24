import { computeMedian, ignoreWaitingExit, measureSeconds, roundValue } from '../machine.mjs';

export const ROUNDS = 5;

/** Records command durations. In a command line, `ID` and each key of `placeholders` are substituted. */
export function createStopwatch() {
  const times = new Map();
  const record = async (name, work) => {
    const time = await measureSeconds(work);
    times.set(name, [...(times.get(name) ?? []), time]);
    if (process.env.BENCH_VERBOSE) console.error(`${name}: ${roundValue(time)} s`);
  };
  const bindRun = ({ cli }, id, placeholders = {}) => {
    const run = (line, extraValues) => {
      const values = { ID: id, ...placeholders, ...extraValues };
      return cli(...line.split(' ').map((token) => values[token] ?? token)).catch(ignoreWaitingExit);
    };
    const time = (line, extraValues) => record(line, () => run(line, extraValues));
    /** A control returns once it is recorded, and its work comes after that. */
    const timeUntilIdle = async (line, extraValues) => {
      await time(line, extraValues);
      await record(`${line}, then`, () => run('watch ID'));
    };
    return { time, timeUntilIdle, getStatus: async () => JSON.parse((await run('status ID --json')).stdout) };
  };
  return {
    record,
    bindRun,
    listMedians: () => [...times].map(([name, samples]) => [name, roundValue(computeMedian(samples) * 1000)]),
  };
}
