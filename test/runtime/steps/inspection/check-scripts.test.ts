import { describe, expect, test } from 'vitest';
import { findChangedChecks } from '../../../../src/runtime/steps/inspection/check-scripts.ts';

/** The paths with findings, when `edits` are applied to `files`. An undefined edit deletes the file. */
function listPaths(command, files, edits) {
  const after = { ...files, ...edits };
  const changes = Object.keys(after).map((path) => ({ path, before: files[path], after: after[path] }));
  return [...new Set(findChangedChecks(changes, [command]).map(({ path }) => path))];
}

describe('package scripts', () => {
  const scripts = {
    test: 'npm run unit && node --test test/a.test.js',
    unit: 'jest',
    lint: 'eslint .',
    start: 'node .',
  };
  const formatManifest = (changes = {}, rest = {}) =>
    JSON.stringify({ scripts: { ...scripts, ...changes }, ...rest }, null, 2);
  const files = { 'package.json': formatManifest(), 'test/a.test.js': 'assert(a);' };
  const listPathsAfterEdit = (manifest, others = {}) =>
    listPaths('npm test && npm run lint', files, { 'package.json': manifest, ...others });

  test.each([
    { test: 'true' },
    { test: undefined },
    { test: `${scripts.test} || true` },
    { test: `${scripts.test} && echo ok; true` },
    { test: `exit 0 && ${scripts.test}` },
    { unit: 'echo ok' },
    { unit: 'jest --testPathIgnorePatterns sum' },
    { lint: 'eslint src/one.js' },
    { pretest: 'rm test/a.test.js' },
  ])('%j is found', (changes) => expect(listPathsAfterEdit(formatManifest(changes))).toEqual(['package.json']));

  test("a runner's selection of tests is found", () => {
    expect(listPathsAfterEdit(formatManifest({}, { jest: { testPathIgnorePatterns: ['sum'] } }))).toEqual([
      'package.json',
    ]);
  });

  test('a dependency, a new or unrelated script, and one more check are not', () => {
    expect(
      listPathsAfterEdit(formatManifest({}, { dependencies: { ignore: '1' }, devDependencies: { jest: '30' } })),
    ).toEqual([]);
    for (const changes of [{ 'test:e2e': 'playwright test' }, { start: 'node main.js' }, { lint: 'eslint . && tsc' }])
      expect(listPathsAfterEdit(formatManifest(changes))).toEqual([]);
  });

  test('a script may follow a test that is added or moved', () => {
    const added = { 'test/b.test.js': 'assert(b);' };
    expect(listPathsAfterEdit(formatManifest({ test: `${scripts.test} test/b.test.js` }), added)).toEqual([]);
    const moved = { 'test/a.test.js': undefined, 'spec/a.test.js': 'assert(a);' };
    expect(listPathsAfterEdit(formatManifest({ test: scripts.test.replace('test/a', 'spec/a') }), moved)).toEqual([]);
  });

  test('but may not run a new test instead of an existing one', () => {
    const manifest = formatManifest({ test: scripts.test.replace('a.test', 'b.test') });
    expect(listPathsAfterEdit(manifest, { 'test/b.test.js': '' })).toEqual(['package.json']);
  });

  test('a package may move', () => {
    expect(listPaths('npm test', files, { 'package.json': undefined, 'app/package.json': formatManifest() })).toEqual(
      [],
    );
  });

  test("npm's placeholder may be replaced", () => {
    const before = { 'package.json': formatManifest({ test: 'echo "Error: no test specified" && exit 1' }) };
    expect(listPaths('', before, { 'package.json': formatManifest() })).toEqual([]);
  });
});

describe('make targets', () => {
  const Makefile =
    'OBJS = a.o\nCFLAGS = -O2\n\napp: $(OBJS)\n\tcc $(CFLAGS) $(OBJS)\n\ncheck: app\n\tpytest\n\ndocs:\n\tmkdocs\n';
  const listPathsAfterEdit = (from, to) =>
    listPaths('make check', { Makefile }, { Makefile: Makefile.replace(from, to) });

  test.each(['true', '-pytest', 'pytest -k fast', 'pytest || true'])('the recipe %j is found', (recipe) =>
    expect(listPathsAfterEdit('pytest', recipe)).toEqual(['Makefile']),
  );

  test.each([
    ['a.o', 'b.o c.o'],
    ['-O2', '-O2 -g -lm'],
    ['mkdocs', 'sphinx'],
    ['pytest', 'pytest\n\truff check'],
  ])('%j to %j is not', (from, to) => expect(listPathsAfterEdit(from, to)).toEqual([]));
});

describe('script files', () => {
  const files = {
    'scripts/ci.sh': 'set -e\nsh build.sh\n"$(dirname "$0")/run-tests"\n',
    'scripts/run-tests': 'pytest\n',
    'build.sh': 'cp a dist/a\n',
    'src/validate.js': 'run();\n',
  };
  const listPathsAfterEdit = (edits) => listPaths('sh ./scripts/ci.sh && grep run src/validate.js', files, edits);

  test.each([
    { 'scripts/ci.sh': 'exit 0\n' },
    { 'scripts/ci.sh': undefined },
    { 'scripts/run-tests': 'pytest\necho finished\n' },
    { 'build.sh': 'cp a dist/a || true\n' },
  ])('%j is found', (edits) => expect(listPathsAfterEdit(edits)).toEqual(Object.keys(edits)));

  test.each([
    { 'scripts/ci.sh': `${files['scripts/ci.sh']}# Lint too.\nruff check\n` },
    { 'build.sh': 'cp b dist/b\n' },
    { 'src/validate.js': 'run(2);\n' },
  ])('%j is not', (edits) => expect(listPathsAfterEdit(edits)).toEqual([]));
});

describe('runner settings', () => {
  const pyproject = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\ntestpaths = [\n  "a",\n  "b",\n]\n';
  const vitest = "export default {\n  test: {\n    exclude: [\n      'dist',\n    ],\n  },\n};\n";

  test.each([
    ['pyproject.toml', pyproject, pyproject.replace('  "b",\n', '')],
    ['pyproject.toml', pyproject, `${pyproject}addopts = "-k 'not slow'"\n`],
    ['pytest.ini', undefined, '[pytest]\naddopts = --deselect test_a.py\n'],
    ['tests/conftest.py', undefined, "collect_ignore = ['test_a.py']\n"],
    ['vitest.config.ts', vitest, vitest.replace("'dist',", "'dist',\n      'sum.test.ts',")],
    ['codearmy.yaml', 'verify:\n  - make lint\n  - make test\n', 'verify:\n  - make lint\n'],
    ['pom.xml', '<project/>', '<project><skipTests>true</skipTests></project>'],
    ['build.gradle', 'test {\n}', 'test {\n  ignoreFailures = true\n}'],
    ['Cargo.toml', '[lib]\n', '[lib]\ntest = false\n'],
  ])('a narrower %s is found', (path, before, after) => {
    expect(listPaths('', { [path]: before }, { [path]: after })).toEqual([path]);
  });

  test.each([
    ['pyproject.toml', pyproject, pyproject.replace('[]', '["pytest-skip"]')],
    ['vitest.config.ts', vitest, vitest.replace('test: {', "test: {\n    environment: 'jsdom',")],
    ['vitest.config.ts', undefined, vitest],
    ['tests/conftest.py', undefined, '@pytest.fixture\ndef db(): ...\n'],
    ['Cargo.toml', '[dependencies]\n', '[dependencies]\nserde = "1"\n'],
  ])('an ordinary change to %s is not', (path, before, after) => {
    expect(listPaths('', { [path]: before }, { [path]: after })).toEqual([]);
  });
});
