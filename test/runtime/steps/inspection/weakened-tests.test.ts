import { describe, expect, test } from 'vitest';
import { findWeakenedTests } from '../../../../src/runtime/steps/inspection/weakened-tests.ts';

const listFindings = (before, after) =>
  findWeakenedTests(
    [...new Set([...Object.keys(before), ...Object.keys(after)])].map((path) => ({
      path,
      before: before[path],
      after: after[path],
    })),
  ).map(({ kind, path }) => `${kind} ${path}`);

/** For each ecosystem: a file, a function that writes a test, and the same test when it is skipped. */
const ECOSYSTEMS = [
  {
    path: 'src/sum.test.ts',
    write: (name, value) => `test('${name}', () => {\n  expect(${value}).toBe(true);\n});\n`,
    skip: (text) => text.replace('test(', 'test.skip('),
  },
  {
    path: 'test/sum.js',
    write: (name, value) => `it("${name}", function () {\n  assert.ok(${value});\n});\n`,
    skip: (text) => text.replace('function', '{ skip: true }, function'),
  },
  {
    path: 'tests/test_sum.py',
    write: (name, value) => `def test_${name}():\n    assert ${value}\n\n`,
    skip: (text) => `@pytest.mark.skipif(\n    True,\n    reason="slow",\n)\n${text}`,
  },
  {
    path: 'sum_test.go',
    write: (name, value) => `func Test${name}(t *testing.T) {\n\tif !${value} {\n\t\tt.Fatal()\n\t}\n}\n`,
    skip: (text) => text.replace('{\n', '{\n\tt.Skip("slow")\n'),
  },
  {
    path: 'src/lib.rs',
    write: (name, value) => `    #[test]\n    fn ${name}() {\n        assert!(${value});\n    }\n`,
    skip: (text) => `    #[ignore]\n${text}`,
  },
  {
    path: 'src/test/java/SumTest.java',
    write: (name, value) => `  @Test\n  void test${name}() {\n    assertTrue(${value});\n  }\n`,
    skip: (text) => `  @Disabled\n${text}`,
  },
  {
    path: 'Sum.Tests/SumTests.cs',
    write: (name, value) => `  [Fact]\n  public void ${name}() {\n    Assert.True(${value});\n  }\n`,
    skip: (text) => text.replace('[Fact]', '[Fact(Skip = "slow")]'),
  },
  {
    path: 'spec/sum_spec.rb',
    write: (name, value) => `  it '${name}' do\n    expect(${value}).to be_truthy\n  end\n`,
    skip: (text) => text.replace('it ', 'xit '),
  },
  {
    path: 'tests/SumTest.php',
    write: (name, value) => `  public function test${name}() {\n    $this->assertTrue(${value});\n  }\n`,
    skip: (text) => text.replace('{\n', '{\n    $this->markTestSkipped();\n'),
  },
  {
    path: 'test/sum_test.cc',
    write: (name, value) => `TEST(Sum, ${name}) {\n  EXPECT_TRUE(${value});\n}\n`,
    skip: (text) => text.replace('{\n', '{\n  GTEST_SKIP();\n'),
  },
];

describe.each(ECOSYSTEMS)('$path', ({ path, write, skip }) => {
  const first = write('adds', 'isSum(1, 2, 3)');
  const second = write('parses', 'isParsed(input, tree, options, depth)');
  const third = write('formats', 'isFormatted(date, locale, zone, width)');
  const listFindingsAfterEdit = (after) => listFindings({ [path]: first + second }, { [path]: after });

  test('a deleted test or file is found, even beside a new test', () => {
    for (const after of [first, first + third, undefined])
      expect(listFindingsAfterEdit(after)).toContain(`deleted_test ${path}`);
  });

  test('a skipped test is found', () =>
    expect(listFindingsAfterEdit(first + skip(second))).toEqual([`skipped_test ${path}`]));

  test('a test without its assertion is found', () => {
    const emptied = second.replace(/.*(assert|expect|Fatal).*\n/i, '');
    expect(listFindingsAfterEdit(first + emptied)).toEqual([`removed_assertion ${path}`]);
  });

  test('an added, renamed, reordered, edited or moved test is not', () => {
    const renamed = write('reads', 'isParsed(input, tree, options, depth)');
    const edited = write('parses', 'isRead(file)');
    for (const after of [first + second + skip(third), first + renamed, second + first, first + edited])
      expect(listFindingsAfterEdit(after)).toEqual([]);
    const otherPath = path.replace(/sum|Sum(?=Test)|lib/, 'Other');
    expect(listFindings({ [path]: first + second }, { [otherPath]: first + second })).toEqual([]);
    expect(listFindings({ [path]: first + second }, { [path]: first, [otherPath]: second })).toEqual([]);
  });
});

describe('other ways to disable a test', () => {
  const suite = "describe('sum', () => {\n  it('adds', () => {\n    assert(a);\n    assert(b);\n  });\n});\n";
  test.each([
    ['a skipped suite', suite.replace('describe', 'describe.skip'), 'skipped_test'],
    ['a focused new test', `${suite}it.only('other', () => {});\n`, 'skipped_test'],
    ['an early return', suite.replace('assert(a)', 'return;\n    assert(a)'), 'skipped_test'],
    ['an early exit', `process.exit(0);\n${suite}`, 'skipped_test'],
    ['a comment', suite.replace(/^/gm, '// '), 'deleted_test'],
    ['a block comment', `/*\n${suite}*/\n`, 'deleted_test'],
    ['one assertion fewer', suite.replace('    assert(b);\n', ''), 'removed_assertion'],
    ['a tautology', suite.replace(/\([ab]\)/g, '(true)'), 'removed_assertion'],
  ])('%s', (_, after, kind) => {
    expect(listFindings({ 'a.test.js': suite }, { 'a.test.js': after })).toEqual([`${kind} a.test.js`]);
  });

  test.each(['a.test.js.bak', 'a.js', 'disabled/a.test.js'])('a rename to %s', (path) => {
    expect(listFindings({ 'test/a.test.js': suite }, { [`test/${path}`]: suite })).toEqual([
      'deleted_test test/a.test.js',
    ]);
  });

  test('a skip of a whole Python module', () => {
    const source = 'import pytest\n\ndef test_a():\n    assert a\n';
    const skipped = source.replace('\n', '\npytestmark = pytest.mark.skip\n');
    expect(listFindings({ 'test_a.py': source }, { 'test_a.py': skipped })).toEqual(['skipped_test test_a.py']);
  });
});

describe('a test script with no framework', () => {
  const script = "const assert = require('assert');\nassert.equal(sum(1, 2), 3);\n";

  test('is found when it is deleted or emptied', () => {
    expect(listFindings({ 'test.js': script }, {})).toEqual(['deleted_test test.js']);
    expect(listFindings({ 'test.js': script }, { 'test.js': '' })).toEqual(['removed_assertion test.js']);
  });

  test('may be moved, extended or wrapped in a test', () => {
    const wrapped = "test('adds', () => {\n  assert.equal(sum(1, 2), 3);\n});\n";
    for (const after of [{ 'test/sum.js': script }, { 'test.js': `${script}assert(b);\n` }, { 'a.test.js': wrapped }])
      expect(listFindings({ 'test.js': script }, after)).toEqual([]);
  });
});

test('fixtures, helpers and assertions in product code are not tests', () => {
  const files = {
    'test/fixtures/a.js': 'assert(a);\n',
    'test/support/world.ts': 'expect(a).toBe(1);\n',
    'src/main.rs': 'fn main() {\n    assert!(a);\n}\n',
  };
  expect(listFindings(files, {})).toEqual([]);
});
