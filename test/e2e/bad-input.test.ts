import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { IS_MACOS } from '../support/sandbox.ts';
import { createTestEnvironment } from './support/environment.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const project = environment.createRepo();
project.runGit('branch', 'codearmy/used');
const resolvePath = (name: string) => join(environment.dir, name);
const formatRoles = (...names: string[]) =>
  `roles:\n${names.map((name) => `  ${name}: { command: [cat] }\n`).join('')}`;
const ROLES = formatRoles('planner', 'plan_reviewer', 'executor', 'reviewer');
writeFiles(environment.dir, {
  'good.yaml': `sandbox: false\n${ROLES}`,
  'sandboxed.yaml': ROLES,
  'typo.yaml': `${ROLES}paralel: 2\n`,
  'broken.yaml': 'verify: [a\nparallel: 2\n',
  'ghost.yaml': `sandbox: false\n${ROLES.replace('executor: { command: [cat]', 'executor: { command: [ghost]')}`,
  'empty.yaml': '',
  'cycle.yaml': '- { id: A, title: a, depends_on: B }\n- { id: B, title: b, depends_on: A }\n',
  'escape.yaml': '- { id: ../A, title: a }\n',
  'plain/file': '',
  'taken/mine/notes': '',
});
project.runGit('init', '-q', resolvePath('unborn'));
for (const directory of ['tmp', 'no-bwrap']) mkdirSync(resolvePath(directory));
for (const name of ['git', 'sh', 'ps', 'cat']) symlinkSync(resolvePath(`bin/${name}`), resolvePath(`no-bwrap/${name}`));

const buildConfigArgs = (name: string) => ['Goal', '--config', resolvePath(name)];
const buildValidArgs = (...args: string[]) => [...buildConfigArgs('good.yaml'), ...args];

test.each([
  ['a directory that is not a repository', buildValidArgs(), /not a git repository/, { cwd: resolvePath('plain') }],
  ['a repository with no commits', buildValidArgs(), /no commits/, { cwd: resolvePath('unborn') }],
  ['a repository that does not exist', buildValidArgs('--repo', resolvePath('nowhere')), /nowhere is not a directory/],
  ['an unreachable URL', buildValidArgs('--repo', `file://${resolvePath('nowhere')}`), /Cannot reach/],
  ['an unknown base', buildValidArgs('--base', 'trunk'), /named trunk/],
  ['no objective', ['--config', resolvePath('good.yaml')], /Say what you want done/],
  ['a goal file that is missing', ['--file', 'goal.md'], /goal\.md/],
  ['an unknown key', buildConfigArgs('typo.yaml'), /typo\.yaml:6: paralel.*"parallel"/],
  ['broken YAML', buildConfigArgs('broken.yaml'), /broken\.yaml:\d/],
  ['a configuration file that is missing', buildConfigArgs('absent.yaml'), /absent\.yaml/],
  ['a bad number', buildValidArgs('--parallel', '0'), /--parallel/],
  ['an unknown flag', buildValidArgs('--paralel', '2'), /unknown option/],
  ['a flag with an empty value', buildValidArgs('--plan', ''), /--plan is empty/],
  ['a plan with a cycle', buildValidArgs('--plan', resolvePath('cycle.yaml')), /cycle\.yaml:\d.*cycle/],
  ['a task id that is a path', buildValidArgs('--plan', resolvePath('escape.yaml')), /escape\.yaml:1.*id/],
  [
    'an empty plan for a URL',
    buildValidArgs('--repo', `file://${project.path}`, '--plan', resolvePath('empty.yaml')),
    /empty\.yaml/,
  ],
  ['a missing agent program', buildConfigArgs('ghost.yaml'), /executor.*ghost was not found/],
  ['no agent CLI', [...buildConfigArgs('empty.yaml'), '--no-sandbox'], /not installed.*npm install/],
  ...(IS_MACOS
    ? []
    : [['no sandbox', buildConfigArgs('sandboxed.yaml'), /--no-sandbox/, { env: { PATH: resolvePath('no-bwrap') } }]]),
  ['no git', buildValidArgs(), /git is not on PATH/, { env: { PATH: resolvePath('plain') } }],
  ['an id that is a path', buildValidArgs('--id', '../up'), /--id/],
  ['an id whose branch exists', buildValidArgs('--id', 'used'), /codearmy\/used already exists/],
  [
    'an id that is taken',
    buildValidArgs('--id', 'mine'),
    /mine is taken/,
    { env: { CODEARMY_HOME: resolvePath('taken') } },
  ],
  [
    'a home that is a file',
    buildValidArgs(),
    /plain\/file.*CODEARMY_HOME/,
    { env: { CODEARMY_HOME: resolvePath('plain/file') } },
  ],
])('%s gets exit 2 and one message, and creates no file or branch', async (_, args, message, options = {}) => {
  const env = { TMPDIR: resolvePath('tmp'), ...options.env };
  const { exitCode, stdout, stderr } = await environment.runCli(['run', ...args], {
    cwd: project.path,
    ...options,
    env,
  });
  expect([exitCode, stdout, stderr]).toEqual([2, '', expect.stringMatching(message)]);
  expect(stderr.split('\n').length, stderr).toBeLessThanOrEqual(2);
  expect(existsSync(environment.home.root)).toBe(false);
  expect([readdirSync(resolvePath('tmp')), readdirSync(resolvePath('taken'))]).toEqual([[], ['mine']]);
  expect(project.runGit('branch')).toBe('  codearmy/used\n* main');
});
