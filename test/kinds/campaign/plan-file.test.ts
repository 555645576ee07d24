import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readPlanFile } from '../../../src/kinds/campaign/config/plan-file.ts';
import { captureInputError, createTempFile, toWindowsText } from '../../config/files.ts';

const context = { author: 'user', repos: ['app'] };
const readPlanText = (content) => readPlanFile(createTempFile('plan.yaml', content), context);

const YAML = `tasks:
  - id: 01
    title: 1.10
    goal: |
      One
      Two
    verify: [true]
    files:
  - id: 1.10
    title: No
    depends_on: 01
    estimate_minutes: 20
`;

test('scalars keep their source text, and a single value becomes a one-element list', () => {
  expect(readPlanText(YAML).phases[0].tasks).toMatchObject([
    { id: '01', title: '1.10', goal: 'One\nTwo', verify: ['true'], files: [] },
    { id: '1.10', title: 'No', depends_on: ['01'], estimate_minutes: 20 },
  ]);
});

test.each([YAML, JSON.stringify([{ id: 1, title: 'A' }], null, '\t')])(
  'CRLF, a BOM and blank lines change nothing: %#',
  (text) => {
    expect(readPlanText(toWindowsText(text))).toEqual(readPlanText(text));
  },
);

test.each([
  ['- id: A\n  title: a\n-\n- id: A\n  title: b', 'plan.yaml:4: [2].id: duplicate id A'],
  ['tasks:\n  id: A\n  titel: a', 'plan.yaml:3: tasks[0].titel: unknown key; the nearest valid one is "title"'],
  ['[\n{"id": "A", "title": "a"},\n{"id": "B"}\n]', 'plan.yaml:3: [1].title: is required'],
  ['- id: A\n  title: Fix: the bug', /plan.yaml:2: .*in quotes/],
  ['- id: A\n  title: a\n  verify:\n    - echo a: b', /plan.yaml:4: .*in quotes/],
  ['- id: A\n  title: a\n  files: [*.ts]', 'plan.yaml:3: text that starts with "*" must be in quotes'],
  ['- id: A\n  title: a\n  verify: ! grep TODO a', 'plan.yaml:3: text that starts with "!" must be in quotes'],
  ['- id: A\n  title: a\n  id: B', 'plan.yaml:3: this key appears twice'],
  ['```yaml\ntasks: []\n```', 'plan.yaml:1: remove the Markdown fence'],
  ['tasks:\u00A0[]\nrisks: []', 'plan.yaml:1: this line holds a no-break'],
  ['# nothing yet\n', 'plan.yaml: the plan has no tasks'],
  [Buffer.from(`\uFEFF${YAML}`, 'utf16le'), 'save it as UTF-8'],
  [Buffer.from(YAML, 'utf16le'), 'save it as UTF-8'],
])('an error names its file and line: %#', (content, message) => {
  expect(captureInputError(() => readPlanText(content))).toMatch(message);
});

test('a plan over 32 MB, or a missing one, is rejected', () => {
  const file = createTempFile('plan.json', '');
  truncateSync(file, 32 * 2 ** 20 + 1);
  expect(captureInputError(() => readPlanFile(file, context))).toContain('limit of 32 MB');
  expect(captureInputError(() => readPlanFile(`${file}x`, context))).toContain('no such file');
});
