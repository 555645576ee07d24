import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { assembleCommitMessage, formatCommitMessage } from '../../src/engine/commit-message.ts';
import { inferCommitStyle } from '../../src/engine/commit-style.ts';

const formatWith = ({ title = 'Add a cache', subjects = [], ...request }) =>
  formatCommitMessage({ run: 'run1', task: { id: 'T1', title }, style: inferCommitStyle(subjects, false), ...request });
const formatMessage = (summary, title?) => formatWith({ summary, title });
const TRAILERS = 'Codearmy-Run: run1\nCodearmy-Task: T1\n';
const formatBody = (summary) => formatMessage(summary).split('\n\n').slice(1, -1).join('\n\n');

describe('a commit message', () => {
  const conventional = ['fix(cart): round the total', 'feat!: drop a field', 'Initial commit'];

  test.each([
    ['Add a cache', ['Fix the build'], 'Add a cache'],
    ['Add a cache', ['fix the build', 'drop a field', 'start'], 'add a cache'],
    ['Add a cache', conventional, 'feat: add a cache'],
    ['Fix the total.', conventional, 'fix: fix the total'],
    ['Revert "feat: add a cache"', conventional, 'Revert "feat: add a cache"'],
    ['Revert the cache', conventional, 'revert: the cache'],
    ['HTTP errors', conventional, 'chore: HTTP errors'],
    ['feat(cart): add a field', conventional, 'feat(cart): add a field'],
  ])('with the title %j after %j has the subject %j', (title, subjects, expected) =>
    expect(formatWith({ title, subjects })).toBe(`${expected}\n\n${TRAILERS}`),
  );

  test("is the agent's proposal, escaped, rather than its summary", () =>
    expect(formatWith({ proposal: 'Cache prices\n\nFixes #1', summary: 'I ran the tests' })).toBe(
      `Cache prices\n\nFixes (#1)\n\n${TRAILERS}`,
    ));

  test('wraps prose, but not code or a long word', () => {
    const [word, code] = ['x'.repeat(80), `    ${'code '.repeat(20)}end`];
    expect(formatBody(`${'word '.repeat(20)}${word} end\n${code}`).split('\n')).toEqual([
      'word '.repeat(14).trim(),
      'word '.repeat(6).trim(),
      word,
      'end',
      code,
    ]);
  });

  test.each([
    ['{{task}}: {{ subject }}', 'T1: Cache {{run}}\n\nWhy\n\n'],
    ['{{title}}\n\n{{body}}\n\nRefs: SHOP-1\n', 'Add a cache\n\nWhy\n\nRefs: SHOP-1\n'],
  ])('follows the template %j instead of the convention', (template, expected) =>
    expect(formatWith({ template, proposal: 'Cache {{run}}\n\nWhy', subjects: conventional })).toBe(
      expected + TRAILERS,
    ),
  );

  test('of a whole run follows the template, and names no task', () => {
    const request = { run: 'run1', style: inferCommitStyle(conventional, false), template: 'SHOP-1 {{subject}}' };
    expect(assembleCommitMessage({ subject: 'Add a cache', body: '- a' }, request)).toBe(
      'SHOP-1 Add a cache\n\n- a\n\nCodearmy-Run: run1\n',
    );
  });
});

describe('agent text in a commit message', () => {
  test.each([
    ['Fixes #12', 'Fixes (#12)'],
    ['Fixes GL-12', 'Fixes (GL-12)'],
    ['closes: issue PROJ_2-7 and #3', 'closes: issue (PROJ_2-7) and #3'],
    ['Resolves [issue:12]', 'Resolves ([issue:12])'],
    ['Implements group/app#4', 'Implements (group/app#4)'],
    ['PROJ-7 is finished #close', 'PROJ-7 is finished # close'],
    ['Fi\x07xes GL-12', 'Fixes (GL-12)'],
  ])('closes no issue: %j', (summary, expected) => expect(formatBody(summary)).toBe(expected));

  test.each(['skip ci', 'ci skip', 'CI SKIP', 'skip-ci', 'ci_skip', 'no ci', 'skip actions', 'actions skip'])(
    'skips no pipeline: [%s]',
    (directive) => {
      const message = formatMessage(`Done [${directive}]`, `[${directive}] Docs`);
      expect(message).toMatch(`(${directive}) Docs\n\nDone (${directive})\n`);
    },
  );

  test.each(['Signed-off-by', 'co-authored-by', 'Codearmy-Task', 'skip-checks', 'Change-Id', 'BREAKING CHANGE'])(
    'forges no trailer: %s',
    (key) => expect(formatBody(`Done.\n\n${key}: value`)).toBe(`Done.\n\n${key} - value`),
  );

  test('does not hide the real trailers behind a divider', () => {
    const input = formatMessage('Done.\n\nAcked: someone\n---\nMore');
    const trailers = execFileSync('git', ['interpret-trailers', '--parse'], { input, encoding: 'utf8' });
    expect(trailers).toBe('Codearmy-Run: run1\nCodearmy-Task: T1\n');
  });

  test('is unchanged where it is ordinary prose', () => {
    const summary = 'Fixes UTF-8 decoding in items[0].\n\nNote: the fix keeps [links](a.md).\n- read-only: yes';
    expect(formatBody(summary)).toBe(summary);
  });
});
