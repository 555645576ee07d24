import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Plan } from '../../../src/engine/plan.ts';
import { parsePlan } from '../../../src/kinds/campaign/model/parse-plan.ts';
import { validateId } from '../../../src/lib/ids.ts';
import { formatValidationIssue } from '../../../src/lib/schema-fields.ts';

const parseTestPlan = (value, context = {}) => parsePlan(value, { author: 'user', repos: ['app'], ...context });
const listPlanErrors = (value, context?) => parseTestPlan(value, context).errors.map(formatValidationIssue);
const createTask = (id, overrides = {}) => ({ id, title: `Do ${id}`, ...overrides });
const createTaskChain = (length) =>
  Array.from({ length }, (_, n) => createTask(`T${n}`, { depends_on: n + 1 < length ? [`T${n + 1}`] : [] }));

test('an id and a title make a complete plan, in a tasks list or a bare one', () => {
  const { plan } = parseTestPlan({ tasks: [createTask('A')] });
  expect(Plan.parse(plan).phases).toMatchObject([{ id: 'P01', tasks: [{ goal: 'Do A', repo: 'app', kind: 'code' }] }]);
  expect(parseTestPlan([createTask('A')]).plan).toEqual(plan);
});

test('a planner must give goal, acceptance and files, and its extra or null fields are ignored', () => {
  const full = { goal: 'g', acceptance: ['a'], files: ['f'], repo: null, priority: 1 };
  const tasks = [createTask('A', full), createTask('B', { ...full, files: [], kind: 'research' })];
  expect(parseTestPlan({ questions: [], tasks }, { author: 'planner' }).plan.phases[0].tasks).toHaveLength(2);
  expect(listPlanErrors([createTask('A')], { author: 'planner' })).toEqual([
    '[0].goal: A needs a goal',
    '[0].acceptance: A needs at least one acceptance criterion',
    '[0].files: A must list the files it will change',
  ]);
});

test.each([
  [[createTask('A', { dependson: 'B' })], '[0].dependson: unknown key; the nearest valid one is "depends_on"'],
  [[createTask('a'), createTask('A')], '[1].id: duplicate id A (a differs only in case)'],
  [[createTask('A', { depends_on: 'A' })], 'cycle A → A'],
  [[createTask('parser'), createTask('B', { depends_on: 'parsr' })], 'unknown task "parsr"; did you mean parser?'],
  [[createTask('A', { depends_on: 'B, C' })], 'write several as a list'],
  [
    { phases: [{ tasks: [createTask('A', { depends_on: 'B' })] }, { tasks: [createTask('B')] }] },
    'B, which is in a later phase',
  ],
  [{ phases: ['A', 'B'].map((id) => ({ id: 'P', tasks: [createTask(id)] })) }, 'phases[1].id: duplicate id P'],
  [{ phases: [{ tasks: [createTask('A')] }], tasks: [createTask('B')] }, 'cannot be combined with phases'],
  [[createTask('A', { repo: 'web' })], 'unknown repository "web"; the run has app'],
  [[createTask('../x')], 'must start with a letter or digit'],
  [[createTask('A', { artifacts: ['a/../../b'] })], 'must be a path inside results/'],
  [[createTask('A', { artifacts: ['/etc/passwd'] })], 'must be a path inside results/'],
  [[createTask('A', { title: 'x'.repeat(1001) })], 'at most 1,000 characters'],
  [[{ id: 'A' }], '[0].title: is required'],
  [{ phases: [{ tasks: [] }] }, 'has no tasks'],
  ['some prose', 'must be a map'],
])('a validation error is reported: %# $1', (value, message) => {
  expect(listPlanErrors(value)).toEqual([expect.stringContaining(message)]);
});

test('with several repositories each task must name one', () => {
  expect(listPlanErrors([createTask('A')], { repos: ['api', 'web'] })).toEqual([
    '[0].repo: A must name its repository; the run has api, web',
  ]);
});

test('every cycle is named, and a diamond is not one', () => {
  const dependencies = { A: 'B', B: 'A', C: 'D', D: 'C', E: ['F', 'G'], F: 'H', G: 'H', H: [] };
  expect(
    listPlanErrors(Object.entries(dependencies).map(([id, depends_on]) => createTask(id, { depends_on }))),
  ).toEqual([expect.stringContaining('A → B → A'), expect.stringContaining('C → D → C')]);
});

test('a chain of 10,000 tasks is valid, a cycle of them is one truncated error, and 10,001 exceed the limit', () => {
  const tasks = createTaskChain(10_000);
  expect(parseTestPlan(tasks).plan.phases[0].tasks).toHaveLength(10_000);
  expect(listPlanErrors(tasks.with(-1, createTask('T9999', { depends_on: 'T0' })))).toEqual([
    expect.stringContaining('T7 → (9991 more) → T9999 → T0'),
  ]);
  expect(listPlanErrors(createTaskChain(10_001))).toEqual([expect.stringContaining('the limit is 10,000')]);
});

test('the error list is capped', () => {
  const errors = listPlanErrors(Array.from({ length: 500 }, () => createTask('A')));
  expect(errors).toHaveLength(31);
  expect(errors.at(-1)).toContain('more problems');
});

test('landed tasks may be depended on or repeated, but their ids may not be reused', () => {
  const done = new Map([['A', 'Do A']]);
  const { plan } = parseTestPlan(
    { phases: [{ tasks: [createTask('A')] }, { tasks: [createTask('B', { depends_on: 'A' })] }] },
    { done },
  );
  expect(plan.phases).toMatchObject([{ id: 'P02', tasks: [{ id: 'B', depends_on: ['A'] }] }]);
  expect(listPlanErrors([createTask('A', { title: 'Other' })], { done })).toEqual([
    expect.stringContaining('already landed'),
  ]);
  expect(parseTestPlan([createTask('A')], { done, mayBeEmpty: true }).plan.phases).toEqual([]);
});

test('a phase id that is in use gets a unique suffix', () => {
  const phases = [{ id: 'P01' }, { id: 'P01-2' }, {}, { id: 'P03' }].map((phase, n) => ({
    ...phase,
    tasks: createTask(`T${n}`),
  }));
  const { plan } = parseTestPlan({ phases }, { usedPhaseIds: new Set(['p01']) });
  expect(plan.phases.map(({ id }) => id)).toEqual(['P01-3', 'P01-2', 'P03-2', 'P03']);
});

test.each([
  [[{ term: 'TTL', definition: 'age: max' }]],
  [{ TTL: 'age: max' }],
  [[{ TTL: 'age: max' }]],
  ['\n- TTL: age: max\n'],
  [['TTL：age: max']],
])('a glossary may be written as %j', (glossary) => {
  expect(parseTestPlan({ glossary, tasks: [createTask('A')] }).plan.glossary).toEqual([
    { term: 'TTL', definition: 'age: max' },
  ]);
});

test('git accepts valid ids, and invalid ids are rejected', () => {
  for (const id of ['T001', '1.10', '缓存-1', 'कार्य', 'a_b', 'x'.repeat(64)]) {
    expect(validateId(id)).toBeUndefined();
    expect(spawnSync('git', ['check-ref-format', `refs/heads/${id}`]).status).toBe(0);
  }
  const invalidIds = ['', '-a', '.a', 'a b', 'a/b', 'a..b', 'a.', 'a.lock', 'a\n', 'x'.repeat(65)];
  expect(invalidIds.filter((id) => !validateId(id))).toEqual([]);
});
