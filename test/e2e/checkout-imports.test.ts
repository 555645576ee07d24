import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execaSync } from 'execa';
import { afterAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';
import { runAndExpectExit } from './support/outcome.ts';
import { createParamsAction, createTrials } from './support/trials.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const PYTHON = '/usr/bin/python3';
const HAS_PIP =
  (Boolean(process.env.CI) && process.platform === 'linux') ||
  !execaSync(PYTHON, ['-c', 'import setuptools.command.editable_wheel, pip, wheel, venv'], { reject: false }).failed;
const HAS_BUBBLEWRAP = HAS_SANDBOX && process.platform === 'linux';

/** Each check passes on the base, and must fail for a task that turns `valid` into `broken` in `file`. */
async function expectBreakDetected({ project, file, checks, env, config = {} }) {
  const run = environment.createCampaign({
    project,
    tasks: [
      createTask('harmless', { verify: checks }),
      ...checks.map((verify, index) => createTask(`T${index}`, { verify })),
    ],
    config: { limits: { failures: 0 }, ...config },
    agent: ({ role, task }) =>
      role === 'executor' && task !== 'harmless'
        ? { sh: `sed s/valid/broken/ ${file} > new; cat new > ${file}; rm new` }
        : undefined,
  });
  const { tasks } = await runAndExpectExit(3, run, [], { env });
  expect(tasks.harmless.state, tasks.harmless.reason).toBe('done');
  for (const [index, check] of checks.entries()) expect(tasks[`T${index}`].reason, check).toContain('value: broken');
}

describe.skipIf(!HAS_PIP)('a Python package that is installed from the checkout', () => {
  const CHECK = 'python3 tests/check.py';

  function createProject(sourceDirectory, pipFlags, files = {}) {
    const file = join(sourceDirectory, 'app/__init__.py');
    const project = environment.createRepo({
      '.gitignore': '.venv\n*.egg-info\nbuild\n__pycache__\n_version.py\n',
      'pyproject.toml': '[project]\nname = "app"\nversion = "1"\n',
      'tests/check.py': 'import app\nprint("value:", app.VALUE)\nassert app.VALUE == "valid"\n',
      [file]: 'VALUE = "valid"\n',
      ...files,
    });
    const options = { cwd: project.path, env: environment.env, extendEnv: false };
    execaSync(PYTHON, ['-m', 'venv', '--system-site-packages', '--without-pip', '.venv'], options);
    const install = ['-m', 'pip', 'install', '--no-index', '--no-build-isolation', ...pipFlags, '.'];
    execaSync(join(project.path, '.venv/bin/python3'), install, options);
    const venv = join(project.path, '.venv');
    return { project, file, env: { VIRTUAL_ENV: venv, PATH: `${venv}/bin${delimiter}${environment.env.PATH}` } };
  }

  test.each([
    ['an editable install with a src layout', 'src', ['-e']],
    ['an editable install with an import hook', '', ['-e']],
    ['a copy in site-packages', 'src', []],
  ])('is imported from the worktree: %s', async (_, sourceDirectory, pipFlags) => {
    await expectBreakDetected({ ...createProject(sourceDirectory, pipFlags), checks: [CHECK] });
  });

  test.skipIf(!HAS_BUBBLEWRAP)('is imported from the worktree in the sandbox, even without PYTHONPATH', async () => {
    const checks = [CHECK, `PYTHONPATH=. ${CHECK}`, 'python3 -I tests/check.py'];
    await expectBreakDetected({ ...createProject('src', ['-e']), checks, config: { sandbox: true } });
  });

  test('stops the run before any call if it needs a generated module, which `copy` then supplies', async () => {
    const files = { 'src/app/__init__.py': 'from ._version import VALUE\n' };
    const { project, env } = createProject('src', ['-e'], files);
    writeFiles(project.path, { 'src/app/_version.py': 'VALUE = "valid"\n' });
    const run = environment.createCampaign({ project, tasks: [createTask('A')], config: { verify: [CHECK] } });
    expect((await runAndExpectExit(3, run, [], { env })).reason).toContain('untracked src/app/_version.py');
    expect(run.calls).toEqual([]);

    const config = { verify: [CHECK], copy: ['src/app/_version.py'] };
    await runAndExpectExit(0, environment.createCampaign({ project, tasks: [createTask('A')], config }), [], { env });
  });
});

describe('a Node package that is linked from the checkout', () => {
  const ASSERTION = `console.log('value:', value); process.exit(value === 'valid' ? 0 : 1);`;
  const REQUIRE_CHECK = `node -e "const value = require('app'); ${ASSERTION}"`;

  function createProject() {
    const project = environment.createRepo({
      '.gitignore': 'node_modules\ndata\n',
      'package.json': JSON.stringify({ name: 'app', version: '1.0.0', main: 'lib/app.js', bin: { app: 'cli.js' } }),
      'lib/app.js': `module.exports = 'valid';\n`,
      'cli.js': `#!/usr/bin/env node\nconst value = require('./lib/app.js');\n${ASSERTION}\n`,
    });
    return { project, file: 'lib/app.js' };
  }

  function linkGlobally({ path }) {
    const prefix = `${path}-global`;
    const npmEnv = { npm_config_prefix: prefix, npm_config_offline: 'true', npm_config_update_notifier: 'false' };
    mkdirSync(join(prefix, 'lib'), { recursive: true });
    execaSync('npm', ['link'], { cwd: path, env: { ...environment.env, ...npmEnv }, extendEnv: false });
    return { PATH: `${prefix}/bin${delimiter}${environment.env.PATH}`, NODE_PATH: `${prefix}/lib/node_modules` };
  }

  test.each(HAS_SANDBOX ? [false, true] : [false])(
    'by `npm link` is the worktree, with sandbox: %s',
    async (sandbox) => {
      const { project, file } = createProject();
      const env = linkGlobally(project);
      await expectBreakDetected({ project, file, env, checks: ['app', REQUIRE_CHECK], config: { sandbox } });
    },
  );

  test('by `setup` is the worktree', async () => {
    const { project, file } = createProject();
    const config = { setup: [`mkdir node_modules; ln -s ${project.path} node_modules/app`] };
    await expectBreakDetected({ project, file, env: {}, checks: [REQUIRE_CHECK], config });
  });

  test('in a copied node_modules is the worktree', async () => {
    const { project, file } = createProject();
    mkdirSync(join(project.path, 'node_modules'));
    symlinkSync('../lib/app.js', join(project.path, 'node_modules/app.js'));
    await expectBreakDetected({ project, file, env: {}, checks: [REQUIRE_CHECK], config: { copy: ['node_modules'] } });
  });

  test.each(HAS_SANDBOX ? [false, true] : [false])(
    'by a variable is the worktree, while untracked data stays readable, with sandbox: %s',
    async (sandbox) => {
      const { project, file } = createProject();
      writeFiles(project.path, { 'lib/data/input': 'text' });
      const env = { NODE_PATH: `${project.path}/lib`, ROOT: project.path, DATA: `${project.path}/lib/data` };
      const checks = [REQUIRE_CHECK, 'cat "$DATA/input" && node "$ROOT/cli.js"'];
      await expectBreakDetected({ project, file, env, checks, config: { sandbox } });
    },
  );
});

describe('a measurement that reads the checkout', () => {
  test("gets each side's own tree", async () => {
    const project = environment.createRepo({
      params: 'MS=100\n',
      'bench.sh': '. "$ROOT/params"; echo "{\\"ms\\": $MS, \\"decode_latency\\": 1, \\"accuracy\\": 1}"\n',
    });
    const run = createTrials(environment, {
      project,
      file: { hypotheses: ['Halve the time'] },
      config: { sandbox: HAS_SANDBOX },
      agent: ({ role }) => (role === 'executor' ? createParamsAction('MS=50') : undefined),
    });
    const { winner } = await runAndExpectExit(0, run, ['--local'], { env: { ROOT: project.path } });
    expect(winner).toBe('trial-1');
  });
});
