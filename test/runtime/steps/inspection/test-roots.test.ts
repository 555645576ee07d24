import { expect, test } from 'vitest';
import { listTestRoots } from '../../../../src/runtime/steps/inspection/check-scripts.ts';
import { findWeakenedTests } from '../../../../src/runtime/steps/inspection/weakened-tests.ts';

const TEST_SOURCE = "test('adds', () => {\n  expect(add()).toBe(1);\n});\n";

test.each([
  { script: 'node --test test/', destination: 'old/a.test.js', expected: ['deleted_test'] },
  { script: 'mocha "./test/**/*.js"', destination: 'old/a.test.js', expected: ['deleted_test'] },
  { script: 'node --test test/', destination: 'test/unit/a.test.js', expected: [] },
  { script: 'vitest run test src', destination: 'src/a.test.js', expected: [] },
  { script: 'eslint test && jest', destination: 'src/a.test.js', expected: [] },
])('with $script, a move from test/ to $destination gives $expected', ({ script, destination, expected }) => {
  const manifest = JSON.stringify({ scripts: { test: script } });
  const files = [
    { path: 'package.json', before: manifest, after: manifest },
    { path: 'test/a.test.js', before: TEST_SOURCE },
    { path: destination, after: TEST_SOURCE },
  ];
  const findings = findWeakenedTests(files, listTestRoots(files, ['npm test']));
  expect(findings.map(({ kind }) => kind)).toEqual(expected);
});
