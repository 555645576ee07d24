import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { createManifest, detectFromFiles } from './detected-files.ts';

const WORKFLOW_PATH = '.github/workflows/ci.yml';
const createWorkflow = (commands: string[], job = {}, workflow = {}) =>
  stringify({ on: ['pull_request'], jobs: { ci: { steps: commands.map((run) => ({ run })), ...job } }, ...workflow });
const detectFromCommands = (commands: string[], files = {}) =>
  detectFromFiles({ [WORKFLOW_PATH]: createWorkflow(commands), ...files });

describe('commands', () => {
  test('an action is named without the directory of the step before it', async () => {
    const steps = [{ run: 'npm ci', 'working-directory': 'web' }, { uses: 'biomejs/lint@v1' }];
    const { omitted } = await detectFromFiles({ [WORKFLOW_PATH]: createWorkflow([], { steps }), 'web/a.js': '' });
    expect(omitted).toEqual([{ command: 'biomejs/lint', reason: 'unreadable' }]);
  });

  test("read-only scripts become optional checks, in the job's order", async () => {
    const manifest = createManifest({ check: 'biome check .', build: 'rm -rf dist && tsc', test: 'vitest run' });
    const commands = ['npm ci', 'npm run build', 'npm run test', 'npm run check', 'npx vitest --coverage'];
    expect(await detectFromCommands(commands, { 'package.json': manifest })).toEqual({
      setup: [],
      verify: ['npm run build', 'npm test', 'npm run check'],
      optional: ['npm run build', 'npm run check'],
      omitted: [{ command: 'npx vitest --coverage', reason: 'variant' }],
    });
  });

  test.each([
    ['npm publish', 'publishes'],
    ['mvn -B test deploy', 'publishes'],
    ['./gradlew build jib', 'unknown'],
    ['cargo fmt', 'unknown'],
    ['npx eslint --fix .', 'writes'],
    ['go vet ./...; ./ship', 'unknown'],
    ['go vet ./... || true', 'unknown'],
    ['pytest -k "$FILTER"', 'environment'],
    ['if true; then go vet ./...; fi', 'unknown'],
  ])('`%s` is left out as %s', async (command, reason) => {
    expect(await detectFromCommands([command])).toMatchObject({ verify: [], omitted: [{ command, reason }] });
  });

  test.each([
    [{ build: 'tsc', postbuild: 'npm publish' }, {}],
    [{ build: 'npm run a', a: 'tsc && npm run b', b: 'surge dist' }, {}],
    [{ build: 'prettier --write . && tsc' }, {}],
    [{ build: 'tsc && rm -rf ~/output' }, {}],
    [{ build: 'sh build.sh' }, { 'build.sh': 'tsc\nsurge dist' }],
    [{ build: 'node build.js' }, { 'build.js': "require('./lib/a')", 'lib/a.js': 'process.env.NPM_TOKEN' }],
    [{ build: 'node reset.js' }, { 'reset.js': "require('pg').query('DROP SCHEMA public')" }],
    [{ build: 'npm version patch', version: 'tsc' }, {}],
    [{ build: 'make all' }, { Makefile: 'all: site\n\ttsc\nsite:\n\tsurge dist' }],
    [{ build: 'pnpm -r build' }, { 'a/package.json': createManifest({ build: 'tsc && surge dist' }) }],
  ])('a build is left out if anything that it runs is not read-only: %j', async (scripts, files) => {
    const result = await detectFromCommands(['npm run build'], { 'package.json': createManifest(scripts), ...files });
    expect(result).toMatchObject({ verify: [], omitted: [{ command: 'npm run build' }] });
  });

  test.each([
    ['make lint', { Makefile: 'GO ?= go\nlint:\n\t@$(GO) vet ./...' }],
    ['npm run check', { 'package.json': createManifest({ check: 'node verify.js' }), 'verify.js': 'assert(1)' }],
    ['npm run check', { 'package.json': createManifest({ check: 'tsc && npm run check' }) }],
    ['uv run ruff format --check .', {}],
    ['go build', {}],
    ['composer lint', { 'composer.json': createManifest({ lint: ['@php vendor/bin/phpstan'] }) }],
  ])('`%s` is followed to known tools', async (command, files) => {
    expect(await detectFromCommands([command], files)).toMatchObject({ verify: [command], omitted: [] });
  });

  test('a command whose program is missing is left out', async () => {
    expect(await detectFromFiles({ [WORKFLOW_PATH]: createWorkflow(['ruff check .']) }, ['ruff'])).toMatchObject({
      verify: [],
      omitted: [{ command: 'ruff check .', reason: 'not_installed', program: 'ruff' }],
    });
  });
});

describe('GitHub Actions', () => {
  const secretEnv = { env: { KEY: `$\{{ secrets.KEY }}` } };

  test.each([
    [secretEnv, {}, 'secret'],
    [{}, secretEnv, 'secret'],
    [{ environment: 'production' }, {}, 'publishes'],
    [{ services: { db: { image: 'postgres' } } }, {}, 'environment'],
    [{ 'continue-on-error': true }, {}, 'not_gating'],
    [{ if: "startsWith(github.ref, 'refs/tags/')" }, {}, 'not_gating'],
    [{}, { on: { push: { tags: ['v*'] } } }, 'not_gating'],
    [{}, { jobs: 'none' }, 'unreadable'],
  ])('a job with %j in a workflow with %j is left out as %s', async (job, workflow, reason) => {
    const files = { [WORKFLOW_PATH]: createWorkflow(['go vet ./...'], job, workflow) };
    expect(await detectFromFiles(files)).toMatchObject({ verify: [], omitted: [{ reason }] });
  });

  test('a called workflow runs in its working directory, after the setup of that project', async () => {
    const defaults = { run: { 'working-directory': './web/' } };
    const files = {
      [WORKFLOW_PATH]: 'on: push\njobs: { ci: { uses: ./.github/workflows/web.yml } }',
      '.github/workflows/web.yml': createWorkflow(['npm run build'], { defaults }, { on: 'workflow_call' }),
      'web/package.json': createManifest({ build: 'vite build' }, { devDependencies: { vite: '7' } }),
      'web/package-lock.json': '',
      'web/.gitignore': 'node_modules',
    };
    expect(await detectFromFiles(files)).toMatchObject({
      setup: ['cd web && npm ci'],
      verify: ['cd web && npm run build'],
      omitted: [],
    });
  });
});

describe('GitLab CI', () => {
  test('includes, `extends` and references are resolved, and a job keeps its directory between commands', async () => {
    const files = {
      '.gitlab-ci.yml': `include: [ci/*.yml, { template: Jobs/SAST.gitlab-ci.yml }]
lint: { extends: .api, script: [!reference [.vet, script], staticcheck ./...] }`,
      'ci/common.yml': '.api: { before_script: [cd api] }\n.vet: { script: go vet ./... }',
      'api/main.go': '',
    };
    expect(await detectFromFiles(files)).toMatchObject({
      verify: ['cd api && go vet ./...', 'cd api && staticcheck ./...'],
      omitted: [{ command: 'include: Jobs/SAST.gitlab-ci.yml', reason: 'unreadable' }],
    });
  });

  test.each([
    [{ stage: 'deploy' }, 'publishes'],
    [{ id_tokens: { ID: { aud: 'vault' } } }, 'secret'],
    [{ variables: { AUTH: '$NPM_TOKEN' } }, 'secret'],
    [{ rules: [{ if: '$CI_COMMIT_TAG' }, { when: 'manual' }] }, 'not_gating'],
    [{ extends: '.remote' }, 'unreadable'],
  ])('a job with %j is left out as %s', async (job, reason) => {
    const files = { '.gitlab-ci.yml': stringify({ lint: { script: 'go vet ./...', ...job } }) };
    expect(await detectFromFiles(files)).toMatchObject({ verify: [], omitted: [{ reason }] });
  });
});

test('the definition of another CI system is named', async () => {
  expect((await detectFromFiles({ Jenkinsfile: '' })).omitted).toEqual([
    { command: 'Jenkinsfile', reason: 'unreadable' },
  ]);
});
