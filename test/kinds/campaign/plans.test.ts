import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { loadPlan, validatePlan } from '../../../src/kinds/campaign/config/plan-file.ts';
import { captureInputError, createTempFile, toWindowsText } from '../../config/files.ts';
import { writeFiles } from '../../support/files.ts';

function readTestPlan(path, repos = ['app']) {
  const unvalidatedPlan = loadPlan(path);
  return { brief: unvalidatedPlan.brief, ...validatePlan(unvalidatedPlan, { author: 'user', repos }) };
}
const readChecklistText = (text, name = 'TODO.md') => readTestPlan(createTempFile(name, text));
const listTasks = (plan) => plan.phases.flatMap(({ tasks }) => tasks);

function createCampaignDirectory(files) {
  const dir = dirname(createTempFile('README.md', ''));
  writeFiles(dir, files);
  return dir;
}

const CHECKLIST = `# Speed up the API

Keep the routes.

## Storage
1. [x] Add the cache
2. [ ] Read through it
   in every handler
   - [ ] A second read skips the database
   - [x] Old news
3. [X] Tune it
4. [ ] Evict on write

## Done
- [x] Nothing is left here

## Polish
- Use British spelling
- [ ] Document it
- Metrics
  - [ ] Hit rate

\`\`\`
- [ ] only an example
\`\`\`
`;

test('a checklist gives phases by heading, order by numbering, and criteria by nesting', () => {
  const plan = readChecklistText(CHECKLIST);
  expect(plan.phases.map(({ id, title }) => `${id} ${title}`)).toEqual(['P01 Storage', 'P02 Polish']);
  expect(listTasks(plan)).toMatchObject([
    { id: 'T002', title: 'Read through it', depends_on: [], acceptance: ['A second read skips the database'] },
    { id: 'T004', title: 'Evict on write', depends_on: ['T002'] },
    { id: 'T006', title: 'Document it', depends_on: [] },
    { id: 'T007', goal: 'Hit rate\n\nThis is part of: Metrics', depends_on: [] },
  ]);
  expect(listTasks(plan)[0].goal).toContain('in every handler');
  expect(plan.brief).toMatch(/^# Speed up the API\n\nKeep the routes.\n\n## Polish\n\n- Use British spelling/);
  expect(readChecklistText(toWindowsText(CHECKLIST))).toEqual(plan);
});

test('checkbox variants are recognized, and links are not checkboxes', () => {
  const plan = readChecklistText(
    '-[] a\n- [ ]b\n* [\u00A0] c\n- [ X ] done\n- [x](http://localhost/) link\n+ [ ] d',
    'todo',
  );
  expect(listTasks(plan).map(({ title }) => title)).toEqual(['a', 'b', 'c', 'd']);
});

test.each([
  ['- [x] a', 'every box is ticked'],
  ['- a\n- b', 'has no checklist'],
  ['- [ ] a\n- [/] begun', 'TODO.md:2: [/] could be open or done'],
  ['- [ ] a\n> - [ ] quoted', 'TODO.md:2: this open box is not in a list'],
  ['Notes\n\n    - [ ] too deep\n\n- [ ] a', 'TODO.md:3: this open box is not in a list'],
])('a checklist that would lose a task, or has none, is rejected: %#', (text, message) => {
  expect(captureInputError(() => readChecklistText(text))).toContain(message);
});

const CAMPAIGN = {
  'campaign.md': '---\ntitle: 缓存\nobjective: 加快读取\nstatus: running\n---\n## 约束\n- 不改接口\n',
  'phases/P1/phase.md': '# P1 — 存储\n',
  'phases/P1/tasks/T1/task.md': '---\nstatus: Done # checked\n---\n# T1: Old\n',
  'phases/P1/tasks/T2/task.md': toWindowsText(
    '---\ntask_id: T2\nstatus: executing\ndepends_on: [T1]\ntarget_repos: [their-name]\nwrite_scope: [src/**]\n---\n' +
      '# Task T2：读缓存\n## 目标\n- 先查缓存\n## 验收标准\n- [ ] 命中\n',
  ),
  'phases/P1/tasks/T2/context.md': 'See the old notes',
  'phases/P10/tasks/T10/task.md': 'No front matter at all',
  'phases/P2/tasks/T3/task.md': '---\nstatus: blocked\ntitle: Evict\ndepends_on: T2\n---\n',
};

test('a campaign directory yields its unfinished tasks in phase order', () => {
  const plan = readTestPlan(createCampaignDirectory(CAMPAIGN));
  expect(plan.phases.map(({ id }) => id)).toEqual(['P1', 'P2', 'P10']);
  expect(plan.phases[0].title).toBe('存储');
  expect(listTasks(plan)).toMatchObject([
    { id: 'T2', title: '读缓存', depends_on: [], files: ['src/**'], acceptance: ['命中'], repo: 'app' },
    { id: 'T3', title: 'Evict', depends_on: ['T2'] },
    { id: 'T10', goal: 'No front matter at all' },
  ]);
  expect(listTasks(plan)[0].goal).toMatch(/先查缓存.*See the old notes/s);
  expect(plan.brief).toMatch(/^缓存\n\n加快读取.*不改接口/s);
});

test('goals, exit gates and artifacts in front matter are used', () => {
  const plan = readTestPlan(
    createCampaignDirectory({
      'campaign.md': '---\ngoal: Faster reads\nexit_gates: [p99 under 5 ms]\n---\n',
      'phases/P1/phase.md': '---\ngoal: Store it\nexit_gates:\n  - check: A hit is served\n---\n',
      'phases/P1/tasks/T1/task.md':
        '---\ngoal: Add a cache\nexit_gates: Tests pass\nartifacts: [results/a.md, b.csv, src/cache.ts]\n---\n',
    }),
  );
  expect(plan).toMatchObject({ brief: 'Faster reads', acceptance: ['p99 under 5 ms', 'check: A hit is served'] });
  expect(plan.phases[0].goal).toBe('Store it\n\nExit gates:\n- check: A hit is served');
  expect(listTasks(plan)).toMatchObject([
    { goal: 'Add a cache', acceptance: ['Tests pass', 'Delivers src/cache.ts'], artifacts: ['a.md', 'b.csv'] },
  ]);
});

test('task ids that repeat across phases are prefixed with the phase', () => {
  const plan = readTestPlan(createCampaignDirectory({ ...CAMPAIGN, 'phases/P2/tasks/T2/task.md': '# Again' }));
  expect(listTasks(plan).map(({ id, depends_on }) => [id, ...depends_on])).toEqual([
    ['P1-T2'],
    ['P2-T2'],
    ['P2-T3', 'P2-T2'],
    ['P10-T10'],
  ]);
});

test.each([
  ['depends_on: T9', 'T3/task.md: depends_on: T3 depends on the unknown task "T9"'],
  ['repo: other', 'T2/task.md: repo: T2 names the unknown repository "their-name"'],
  ['target_repos: [a, b]', 'T3/task.md: names a and b'],
  ['title: Fix: this', 'T3/task.md:2: '],
])('an error in a campaign directory names its file: %s', (line, message) => {
  const dir = createCampaignDirectory({ ...CAMPAIGN, 'phases/P2/tasks/T3/task.md': `---\n${line}\n---\n` });
  expect(captureInputError(() => readTestPlan(dir))).toContain(message);
});

test('a directory with no unfinished task is rejected', () => {
  expect(captureInputError(() => readTestPlan(createCampaignDirectory({})))).toContain(
    'holds no phases/*/tasks/*/task.md',
  );
  expect(
    captureInputError(() =>
      readTestPlan(createCampaignDirectory({ 'phases/P/tasks/T/task.md': '---\nstatus: done\n---' })),
    ),
  ).toContain('is done');
});
