import { execSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createManifest, detectFromFiles } from './detected-files.ts';
import { createTempFile } from './files.ts';

const createNodeFiles = (manifest, ...others) => ({
  'package.json': JSON.stringify({ scripts: { test: 'vitest run' }, devDependencies: { vitest: '4' }, ...manifest }),
  '.gitignore': 'dist\r\n/node_modules/\r\n',
  ...Object.fromEntries(others.map((name) => [name, ''])),
});
const PYTEST_EXTRAS = '[project.optional-dependencies]\ntest = ["pytest>=8"]';

test.each([
  [createNodeFiles({}, 'package-lock.json'), ['npm ci'], ['npm test']],
  [createNodeFiles({}), ['npm install --no-package-lock'], ['npm test']],
  [createNodeFiles({ devDependencies: {} }), [], ['npm test']],
  [createNodeFiles({}, 'pnpm-lock.yaml'), ['pnpm install --frozen-lockfile'], ['pnpm test']],
  [
    createNodeFiles({ packageManager: 'yarn@1.22.0' }, 'yarn.lock', 'pnpm-lock.yaml'),
    ['yarn install --frozen-lockfile'],
    ['yarn test'],
  ],
  [createNodeFiles({}, 'bun.lock'), ['bun install --frozen-lockfile'], ['bun run test']],
  [{ 'package.json': '{broken' }, [], []],
  [
    { 'uv.lock': '', 'pyproject.toml': PYTEST_EXTRAS },
    ['uv sync --locked --extra test'],
    ['uv run --locked --extra test python -m pytest'],
  ],
  [{ 'poetry.lock': '', 'pytest.ini': '' }, ['poetry install --no-interaction'], ['poetry run python -m pytest']],
  [{ 'requirements-dev.txt': 'pytest==8' }, [], ['python3 -m pytest']],
  [{ 'Cargo.toml': '', 'go.mod': '', Makefile: 'test:' }, [], ['cargo test --workspace', 'go test ./...']],
  [{ 'pom.xml': '', mvnw: '' }, [], ['./mvnw -B test']],
  [{ 'build.gradle.kts': '' }, [], ['gradle --no-daemon test']],
  [{ Makefile: 'test := 1\nall check: build\n\ttrue' }, [], ['make check']],
  [
    { Gemfile: '', 'spec/cart_spec.rb': '' },
    [expect.stringContaining('bundle install'), expect.any(String)],
    ['bundle exec rspec'],
  ],
  [{ Rakefile: '', 'test/cart_test.rb': '' }, [], ['rake test']],
  [{ Gemfile: 'gem "jekyll"' }, [], []],
  [{ 'composer.json': '{"scripts":{"test":["phpunit"]}}' }, ['composer install --no-interaction'], ['composer test']],
  [
    { 'composer.json': '{"require-dev":{"phpunit/phpunit":"^9"}}', 'phpunit.xml.dist': '' },
    ['composer install --no-interaction'],
    ['vendor/bin/phpunit'],
  ],
  [
    { 'CMakeLists.txt': 'include(CTest)', 'lib/CMakeLists.txt': 'enable_testing()' },
    [],
    [expect.stringContaining('ctest')],
  ],
  [{ 'CMakeLists.txt': '# enable_testing()' }, [], []],
  [{ 'My App.sln': '', 'test/App.Tests/App.Tests.csproj': '' }, [], ["dotnet test 'My App.sln'"]],
])('a repository gets the commands of its tools: %#', async (files, setup, verify) => {
  expect(await detectFromFiles(files)).toEqual({ setup, verify, optional: [], omitted: [] });
});

test.each([
  [{ test: 'echo "Error: no test specified" && exit 1' }, []],
  [{ test: 'jest --watchAll' }, []],
  [{ test: 'jest --watchAll=false' }, ['npm test']],
  [{ lint: 'eslint . && prettier --check .', typecheck: 'tsc --noEmit' }, ['npm run lint', 'npm run typecheck']],
  [{ lint: 'eslint --fix .', typecheck: 'tsc' }, []],
  [{ test: 'react-scripts test' }, ['CI=true npm test']],
  [{ test: 'ng test' }, ['npm test -- --watch=false']],
  [{ lint: './lint.sh' }, []],
  [{ lint: 'eslint .', prelint: 'prettier -w .' }, []],
])('the scripts %j give the checks %j', async (scripts, verify) => {
  expect((await detectFromFiles(createNodeFiles({ scripts }))).verify).toEqual(verify);
});

test('the setup leaves nothing for git to commit, even with no lock file and no .gitignore', async () => {
  const manifest = JSON.stringify({ dependencies: { local: 'file:local' } });
  const cwd = dirname(createTempFile('package.json', manifest));
  mkdirSync(join(cwd, 'local'));
  writeFileSync(join(cwd, 'local/package.json'), '{"name": "local", "version": "1.0.0"}');
  const env = {
    PATH: process.env.PATH,
    HOME: dirname(createTempFile('.npmrc', 'offline=true\naudit=false\nupdate-notifier=false')),
  };
  const { setup } = await detectFromFiles({ 'package.json': manifest });
  const script = ['git init -q', 'git add .', ...setup, 'test -e node_modules/local'].join(' && ');
  execSync(script, { cwd, env, stdio: 'pipe' });
  expect(execSync('git ls-files --others --exclude-standard', { cwd, env, encoding: 'utf8' })).toBe('');
});

describe('nested projects', () => {
  const testedPackage = createManifest({ test: 'mocha' });
  const parts = {
    'api/go.mod': '',
    'api/cart_test.go': '',
    'web/package.json': createManifest({ test: 'mocha' }, { devDependencies: { mocha: '10' } }),
    'web/pnpm-lock.yaml': '',
    'web/.gitignore': 'node_modules',
  };
  const projectChecks = [
    { command: 'cd web && pnpm test', directory: 'web' },
    { command: 'cd api && go test ./...', directory: 'api' },
  ];

  test('each part that has tests gets optional commands in its directory', async () => {
    const setup = ['cd web && pnpm install --frozen-lockfile'];
    const verify = ['cd web && pnpm test', 'cd api && go test ./...'];
    expect(await detectFromFiles({ ...parts, 'tools/go.mod': '' })).toEqual({
      setup,
      verify,
      optional: [...setup, ...verify],
      omitted: [],
      projectChecks,
    });
  });

  test('a part whose program is missing is left out, with its setup', async () => {
    expect(await detectFromFiles(parts, ['pnpm'])).toMatchObject({
      setup: [],
      verify: ['cd api && go test ./...'],
      omitted: [{ command: 'cd web && pnpm test', reason: 'not_installed', program: 'pnpm' }],
      projectChecks,
    });
  });

  test('a part whose test script deploys is left out', async () => {
    const files = { 'infra/package.json': createManifest({ pretest: 'cdk deploy', test: 'mocha' }) };
    expect(await detectFromFiles(files)).toMatchObject({ verify: [], omitted: [{ reason: 'publishes' }] });
  });

  test.each([
    'examples/a',
    'test/app',
    'src/__fixtures__/a',
    'vendor/a',
    'third_party/a',
    'node_modules/a',
    '.github/a',
  ])('%s is not a project', async (directory) => {
    expect((await detectFromFiles({ [`${directory}/package.json`]: testedPackage })).verify).toEqual([]);
  });

  test('a directory name stays one shell word', async () => {
    const { verify } = await detectFromFiles({ 'a $(b)/package.json': testedPackage });
    expect(verify).toEqual(["cd 'a $(b)' && npm test"]);
  });

  test.each([
    [{ test: 'pnpm -r test' }, ['pnpm test']],
    [{}, ['cd packages/a && pnpm test']],
  ])('a workspace with the scripts %j tests each member once', async (scripts, verify) => {
    const files = {
      'package.json': createManifest(scripts),
      '.gitignore': 'node_modules',
      'pnpm-lock.yaml': '',
      'pnpm-workspace.yaml': 'packages: [packages/*]',
      'packages/a/package.json': testedPackage,
    };
    expect(await detectFromFiles(files)).toMatchObject({ setup: ['pnpm install --frozen-lockfile'], verify });
  });

  test('a uv workspace covers its members and a web client', async () => {
    const files = {
      'pyproject.toml': '[tool.uv.workspace]\nmembers = ["backend"]',
      'uv.lock': '',
      'backend/pyproject.toml': '[dependency-groups]\ndev = ["pytest"]',
      'backend/tests/test_cart.py': '',
      'web/package.json': testedPackage,
    };
    expect(await detectFromFiles(files)).toMatchObject({
      setup: ['uv sync --locked --all-packages'],
      verify: ['cd web && npm test', 'cd backend && uv run --locked python -m pytest'],
    });
  });

  test.each([
    ['[workspace]\nmembers = ["a"]\nexclude = [\n  "tools/",\n]', ''],
    ['[workspace]', '[package]\n[workspace]'],
  ])('a crate outside the Cargo workspace %j has its own check', async (workspace, crate) => {
    const files = { 'Cargo.toml': workspace, 'tools/cli/Cargo.toml': crate, 'tools/cli/src/main.rs': '' };
    expect((await detectFromFiles(files)).verify).toContain('cd tools/cli && cargo test --workspace');
  });

  test("a project outside its parent's `testpaths` has its own check", async () => {
    const files = { 'pytest.ini': '[pytest]\ntestpaths = tests', 'sdk/setup.py': '', 'sdk/test_cart.py': '' };
    expect((await detectFromFiles(files)).verify).toEqual(['python3 -m pytest', 'cd sdk && python3 -m pytest']);
  });

  test('a Cargo workspace covers its members', async () => {
    const files = { 'Cargo.toml': '[workspace]', 'core/Cargo.toml': '', 'core/src/lib.rs': '' };
    expect((await detectFromFiles(files)).verify).toEqual(['cargo test --workspace']);
  });
});
