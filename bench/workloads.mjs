const formatTaskId = (i) => `t${i + 1}`;
const createTasks = (count, getOverrides = () => ({})) =>
  Array.from({ length: count }, (_, i) => ({ id: formatTaskId(i), title: 'instant', ...getOverrides(i) }));

const REVIEWED = { reviewer: true };
const DEFAULTS = { reviewer: true, acceptor: true, sandbox: true, verify: ['test -d src'] };
const SLOW_CHECK = 'sleep 2; set -- clash-*; test $# -lt 2';

/** Keeps the repository's size the same however many tasks there are, so that only their number is measured. */
export const createEditTasks = (count) => createTasks(count, (i) => ({ title: `edit f${i % 100}` }));

const skewedTasks = createTasks(32, (i) => ({ title: i % 8 === 7 ? 'sleep 8' : 'sleep 1' }));

/** `ideal` is the makespan, in seconds, of a free scheduler that starts ready tasks in list order. */
export const WORKLOADS = {
  small: { tasks: createTasks(48) },
  large: { tasks: createTasks(48), files: 5000 },
  skew: { tasks: skewedTasks, ideal: 12 },
  dag: {
    ideal: 11,
    tasks: createTasks(32, (i) => ({
      title: i % 8 === 2 * Math.floor(i / 8) ? 'sleep 8' : 'sleep 1',
      depends_on: i < 8 ? [] : [formatTaskId(i - 8)],
    })),
  },
  'small-defaults': { tasks: createTasks(48), ...DEFAULTS },
  'skew-defaults': { tasks: skewedTasks, ideal: 12, ...DEFAULTS },
  'slow-check': { tasks: createTasks(32), ...REVIEWED, verify: [SLOW_CHECK] },
  'bad-pair': {
    tasks: createTasks(32, (i) => (i === 3 || i === 4 ? { title: 'clash' } : {})),
    ...REVIEWED,
    verify: [SLOW_CHECK],
    extraCalls: 1,
  },
  chain: { tasks: createTasks(100, (i) => ({ depends_on: i ? [formatTaskId(i - 1)] : [] })) },
  'fan-in': {
    tasks: createTasks(201, (i) => ({ depends_on: i === 200 ? createTasks(200).map((task) => task.id) : [] })),
  },
  'huge-repo': { tasks: createTasks(48), files: 50_000 },
  'large-diffs': { tasks: createTasks(24, () => ({ title: 'write 200000' })), ...REVIEWED },
  'tasks-100': { tasks: createEditTasks(100) },
  'tasks-1000': { tasks: createEditTasks(1000) },
  'tasks-10000': { tasks: createEditTasks(10_000) },
  'twenty-runs': { tasks: createTasks(8, () => ({ title: 'sleep 1' })), runs: 20, maxAgents: 16, ideal: 10 },
};
