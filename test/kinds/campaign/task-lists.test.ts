import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadPlan, validatePlan } from '../../../src/kinds/campaign/config/plan-file.ts';
import { describePlanOrigin } from '../../../src/kinds/campaign/start/plan-origin.ts';
import { captureInputError, createTempFile } from '../../config/files.ts';
import { writeFiles } from '../../support/files.ts';

function readTaskList(path) {
  const unvalidatedPlan = loadPlan(path);
  const { origin, brief } = unvalidatedPlan;
  const plan = validatePlan(unvalidatedPlan, { author: 'user', repos: ['app'] });
  const tasks = Object.fromEntries(plan.phases.flatMap((phase) => phase.tasks).map((task) => [task.id, task]));
  return { ...origin, brief, plan, tasks, order: describePlanOrigin(origin, plan)[1][2] };
}

/** Writes `files` to a new directory, and returns the path of the first. */
function writeTaskFiles(files) {
  const directory = dirname(createTempFile('README.md', ''));
  writeFiles(directory, files);
  return join(directory, Object.keys(files)[0]);
}

const readFixture = (name) => readTaskList(join(import.meta.dirname, '../../fixtures/task-lists', name));
const readMarkdown = (text) => readTaskList(createTempFile('tasks.md', text));
const readJson = (value) => readTaskList(createTempFile('tasks.json', JSON.stringify(value)));
const toJsonLines = (...issues) => issues.map((issue) => JSON.stringify({ id: '', title: 'A', ...issue })).join('\n');
const readIssues = (...issues) => readTaskList(createTempFile('issues.jsonl', toJsonLines(...issues)));
const createLink = (type, target) => ({ type, depends_on_id: target });
const createTask = (id, fields = {}) => ({ id, title: 'A', status: 'pending', dependencies: [], ...fields });

describe('format detection', () => {
  test.each([
    ['speckit-tasks.md', 'Spec Kit', 'T002 → T003 → {T004, T005} → T006 → T007'],
    ['kiro-tasks.md', 'Kiro', '2.2 → 2.3 → 3 → 4'],
    ['openspec-tasks.md', 'OpenSpec', '1.2 → 1.3 → 2.1 → 2.2'],
    ['ralph-prd.md', 'Ralph PRD', 'US-001 → US-002'],
    ['ralph-prd.json', 'Ralph prd.json', 'US-002 → US-003'],
    ['taskmaster-tasks.json', 'Task Master', '2 → 3'],
    ['beads-issues.jsonl', 'Beads', 'lib-a1.2 → lib-a1.3'],
    ['ralphy-tasks.yaml', 'ralphy', '{T002, T003} → T004'],
    ['ralphy-PRD.md', 'a Markdown checklist', '{T001, T002, T003}'],
  ])('%s is read as %s, in the order %s', (name, format, order) => {
    expect(readFixture(name)).toMatchObject({ format, order });
  });

  test.each([
    '- [ ] 2.0 release notes\n- [ ] 1.9 backport',
    '## Sprint 3\n- [ ] 3 retries\n- [ ] 5 workers',
    '- [ ] T100 firmware\n- [ ] Docs\n- [ ] Tests',
    '## US-1 Login\n- [ ] Add the form\n- [ ] Add the route',
  ])('%j stays a plain checklist', (text) => {
    expect(readMarkdown(text).format).toBe('a Markdown checklist');
  });

  test("a Spec Kit task's title omits its dependencies", () => {
    expect(readFixture('speckit-tasks.md').tasks.T006.title).toBe('Write LoanService in src/loans/service.js');
  });

  test("a plan with another tool's key gets the error of the plan format", () => {
    const tasks = [{ id: 'A', title: 'A', goal: 'B', completed: true }];
    expect(captureInputError(() => readJson({ tasks }))).toContain('tasks[0].completed: unknown key');
  });
});

describe('ambiguous files', () => {
  test.each([
    ['- [ ] T001 a\n- [ ] T002 b\n- [ ] c', 'tasks.md:3: this open box could be a task or a criterion'],
    ['- [ ] T001 a\n## Later\n- [ ] b', 'tasks.md:3: this open box could be a task or a criterion'],
    ['- [ ] T001 a\n- [/] T002 b', 'tasks.md:2: [/] could be open or done'],
    ['- [ ] T001 a\n> - [ ] T002 b', 'tasks.md:2: this open box is not in a list'],
    ['- [ ] T001 a\n```\n- [ ] T002 b', 'tasks.md:2: this code block or comment hides boxes'],
    ['- [ ] T001 [P] a\n- [ ] T001 [P] b', 'tasks.md:2: id: duplicate id T001'],
    ['- [ ] T001 a (depends on T009)', 'tasks.md:1: depends_on: T001 depends on the unknown task "T009"'],
    ['- [ ] T001 a (depends on T002)\n- [ ] T002 b', 'dependency cycle'],
    ['## A\n- [ ] T001 a\n## B\n- [ ] 1. b', 'could be Spec Kit or Kiro'],
    ['- [x] T001 a', 'this Spec Kit list has no open task'],
  ])('%j is refused', (text, message) => {
    expect(captureInputError(() => readMarkdown(text))).toContain(message);
  });
});

describe('Spec Kit', () => {
  test('a heading or a finished sequential task separates parallel tasks', () => {
    const text = '- [ ] T001 [P] a\n### Code\n- [ ] T002 [P] b\n- [X] T003 c\n- [ ] **T004** [P] [US1] d';
    expect(readMarkdown(text)).toMatchObject({ order: 'T001 → T002 → T004', tasks: { T004: { title: 'd' } } });
  });

  test('a declared dependency orders parallel tasks', () => {
    const text = '- [ ] T001 [P] a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 [P] d (depends on T001-T003)';
    expect(readMarkdown(text).tasks.T004.depends_on).toEqual(['T001', 'T002', 'T003']);
  });

  test('validation checklists, examples and comments are context', () => {
    const text = '- [ ] T001 a\n<!-- - [ ] T002 b -->\n```\n- [ ] T003 c\n```\n## Validation\n- [ ] All have tests';
    expect(readMarkdown(text)).toMatchObject({ order: 'T001', brief: expect.stringContaining('All have tests') });
  });

  test("a phase's text is its goal", () => {
    expect(readFixture('speckit-tasks.md').plan.phases[1].goal).toContain('Independent Test');
  });
});

describe('Kiro', () => {
  test('a requirement reference becomes a criterion', () => {
    const path = writeTaskFiles({
      'tasks.md': '- [-] 1. Lend\n  - Use a lock\n  - _Requirements: 2.2_',
      'requirements.md': '## Requirements\n### Requirement 2\n#### Acceptance Criteria\n1. First\n2. Second',
    });
    expect(readTaskList(path).tasks[1]).toMatchObject({
      goal: expect.stringContaining('Use a lock'),
      acceptance: ['Does its part of requirement 2.2: Second'],
    });
  });

  test('a parent with only optional subtasks is a task, and ticking it skips them', () => {
    expect(readMarkdown('- [x] 1. a\n  - [ ]* 1.1 b\n- [ ] 2. c\n- [ ]* 2.1 d').order).toBe('2 → 2.1');
  });

  test("subtasks inherit their parent's text", () => {
    const { tasks } = readMarkdown('- [ ] 1. Store\n  - No ORM\n  - [ ] 1.1 a\n  - [ ] 1.2 b');
    expect(tasks['1.1'].goal).toMatch(/part of: Store.*No ORM/s);
    expect(tasks['1.2'].goal).toContain('last part of 1');
  });
});

describe('OpenSpec', () => {
  test('a box without a number is a task in its position', () => {
    expect(readMarkdown('## 1. A\n- [ ] 1.1 a\n- [ ] b\n- [ ] 1.2 c').order).toBe('1.1 → T002 → 1.2');
  });
});

describe('Ralph', () => {
  test('the boxes of a story are its criteria', () => {
    expect(readFixture('ralph-prd.md').tasks['US-001'].acceptance).toEqual([
      'A loan has a due date',
      'Typecheck passes',
    ]);
  });

  test('a story whose boxes are all ticked is finished, and plain bullets are criteria too', () => {
    const text = '### US-1: a\n**Acceptance Criteria:**\n- [x] b\n### US-2: c\n**Acceptance Criteria:**\n- d';
    expect(readMarkdown(text)).toMatchObject({ order: 'US-2', tasks: { 'US-2': { acceptance: ['d'] } } });
  });

  test('dependsOn replaces the order by priority', () => {
    const userStories = [createTask('A', { dependsOn: ['C'] }), createTask('B'), createTask('C')];
    expect(readJson({ userStories }).order).toBe('{B, C} → A');
  });
});

describe('Task Master', () => {
  test('a task includes its subtasks, and testStrategy is a criterion', () => {
    expect(readFixture('taskmaster-tasks.json').tasks[2]).toMatchObject({
      acceptance: ['Lend one book twice.'],
      goal: expect.stringMatching(/one transaction.*2\.1 Write the model \(done.*2\.2 Write the service/s),
    });
  });

  test("a subtask's dependency on another task orders its parent", () => {
    const subtasks = [createTask(1, { dependencies: ['2.1'] }), createTask(2, { dependencies: [1] })];
    expect(readJson({ tasks: [createTask(1, { subtasks }), createTask(2)] }).order).toBe('2 → 1');
  });

  test('a deferred task is skipped with its dependents', () => {
    const tasks = [createTask(1, { status: 'deferred' }), createTask(2, { dependencies: [1] }), createTask(3)];
    expect(readJson({ tasks })).toMatchObject({ order: '3', notices: [expect.stringContaining('1, 2')] });
  });

  test('several tags with open tasks need a current tag', () => {
    const tags = { master: { tasks: [createTask(1)] }, next: { tasks: [createTask(2)] } };
    expect(captureInputError(() => readJson(tags))).toContain('"master", "next" all have open tasks');
    const path = writeTaskFiles({ 'tasks/tasks.json': JSON.stringify(tags), 'state.json': '{"currentTag": "next"}' });
    expect(readTaskList(path).order).toBe('2');
  });
});

describe('Beads', () => {
  test("an epic's blockers apply to its children, and an epic blocks through its children", () => {
    const { order } = readIssues(
      { id: 'e1', issue_type: 'epic', dependencies: [createLink('blocks', 'a'), createLink('blocks', 'b')] },
      { id: 'e2', issue_type: 'epic', dependencies: [createLink('blocks', 'e1')] },
      { id: 'a', dependencies: [createLink('parent-child', 'e1'), createLink('related', 'c')] },
      { id: 'b', dependencies: [createLink('parent-child', 'e1')] },
      { id: 'c', dependencies: [createLink('parent-child', 'e2')] },
    );
    expect(order).toBe('{a, b} → c');
  });

  test.each([
    [{ id: 'a', status: 'closed' }, 'issues.jsonl:2: "a" is also on line 1'],
    [{ id: 'b', status: 'maybe' }, 'issues.jsonl:2: status: must be one of'],
    [{ id: 'b', dependencies: [createLink('conditional-blocks', 'a')] }, 'runs only after a failure'],
  ])('%j is refused', (issue, message) => {
    expect(captureInputError(() => readIssues({ id: 'a' }, issue))).toContain(message);
  });
});

describe('ralphy', () => {
  const readGroups = (...groups) => readJson({ tasks: groups.map((group) => ({ title: 'A', parallel_group: group })) });

  test('groups run in rising order, and tasks without a group keep their position', () => {
    expect(readGroups(null, null, 10, 2, 2, null).order).toBe('T001 → T002 → {T004, T005} → T003 → T006');
  });

  test('a task without a group inside a group is refused', () => {
    expect(captureInputError(() => readGroups(1, null, 1))).toContain('could run before or after');
  });
});

describe('specification files', () => {
  test('are added to the objective, also when the directory is given', () => {
    const path = writeTaskFiles({
      'tasks.md': '## 1. A\n- [ ] 1.1 a',
      'proposal.md': 'The reason',
      'specs/loans/spec.md': 'The requirement',
      'notes.md': 'Unrelated',
    });
    const { brief } = readTaskList(dirname(path));
    expect(brief).toMatch(/The reason.*The requirement/s);
    expect(brief).not.toContain('Unrelated');
  });

  test('are not read through a symbolic link', () => {
    const path = writeTaskFiles({ 'tasks.md': '- [ ] T001 a' });
    symlinkSync(createTempFile('key', 'Private'), join(dirname(path), 'spec.md'));
    expect(readTaskList(path).brief).not.toContain('Private');
  });
});
