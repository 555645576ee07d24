import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadMaxAgents, loadSettings } from '../../src/config/config.ts';
import { renderStarterConfig } from '../../src/config/starter-config.ts';
import { useInstalledAgents } from '../../src/config/substitute-agents.ts';
import { Config } from '../../src/engine/spec.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { captureInputError, createTempFile } from './files.ts';

function loadTestSettings(project, home = '', flags = {}) {
  const projectFile = { path: createTempFile('codearmy.yaml', project), required: true };
  return loadSettings({
    kinds: KINDS,
    homeFile: createTempFile('config.yaml', home),
    projectFile,
    flags,
    objective: 'Add a cache',
  });
}
const loadRoles = (project, home = '{}') => loadTestSettings(`roles: ${project}`, `roles: ${home}`).config.roles;
const NO_OVERRIDES = { args: [], env: {} };

test('empty files and empty keys give the defaults', () => {
  const { config, repoDefaults } = loadTestSettings('verify:\nroles:\n  reviewer:\nlimits:\n');
  expect(Config.parse(config)).toEqual(loadTestSettings('').config);
  expect(repoDefaults).toEqual({ setup: undefined, verify: undefined, copy: [] });
  expect(config).toMatchObject({ parallel: 4, language: 'en', sandbox: { write: [], hide: [] } });
  expect(config.limits).toMatchObject({ planReworks: 3, stepMs: 7_200_000, silenceMs: 1_800_000, checkMs: 3_600_000 });
  expect(config.roles.acceptor).toEqual([
    { agent: 'claude', model: 'opus[1m]', modelIsDefault: true, effort: 'high', ...NO_OVERRIDES },
  ]);
});

test('flags override the project, and the project overrides the home, key by key', () => {
  const home =
    'parallel: 2\nsetup: a\nlimits: {failures: 0, step: 90s}\nbudget: {usd: 5, tokens: 1_000}\nprices: {m: {input: 2, output: 8}}';
  const project = 'parallel: 3\nsetup: []\nlimits: {step: 1h30m}\nrepos: {api: {path: /api, verify: own}}';
  const { config, repoDefaults, repos } = loadTestSettings(project, home, {
    budgetUsd: 9,
    verify: ['flag'],
    sandbox: false,
  });
  expect(config).toMatchObject({ parallel: 3, sandbox: false, budget: { usd: 9, tokens: 1000 } });
  expect(config.limits).toMatchObject({ failures: 0, stepMs: 5_400_000 });
  expect(config.prices).toEqual({ m: { input: 2, cached: 2, output: 8 } });
  expect(repoDefaults).toMatchObject({ setup: [], verify: ['flag'] });
  expect(repos.api.verify).toEqual(['flag']);
});

test('paths resolve from the file that names them, and URLs stay', () => {
  const homeFile = createTempFile('config.yaml', 'sandbox: {hide: ~/.ssh}\nrepos: {api: api}');
  const path = createTempFile(
    'codearmy.yaml',
    'sandbox: {write: out}\nrepos: {api: {base: dev}, web: "git@example.com:a/b.git"}',
  );
  const { config, repos } = loadSettings({
    kinds: KINDS,
    homeFile,
    projectFile: { path, required: true },
    flags: {},
    objective: '',
  });
  expect(config.sandbox).toEqual({ write: [join(dirname(path), 'out')], hide: [join(homedir(), '.ssh')] });
  expect(repos).toEqual({
    api: { path: join(dirname(homeFile), 'api'), base: 'dev' },
    web: { path: 'git@example.com:a/b.git' },
  });
});

test('a project file may be absent unless required, or be given as text', () => {
  const missingPath = `${createTempFile('x', '')}.yaml`;
  const loadFromFile = (file) =>
    loadSettings({
      kinds: KINDS,
      homeFile: missingPath,
      projectFile: { path: missingPath, ...file },
      flags: {},
      objective: '加缓存',
    });
  expect(loadFromFile({ required: false }).config.language).toBe('zh');
  expect(loadFromFile({ text: '\uFEFFparallel: 7\r\n' }).config.parallel).toBe(7);
  expect(captureInputError(() => loadFromFile({ required: true }))).toContain('no such file');
  expect(captureInputError(() => loadFromFile({ text: 'sandbox: {write: out}' }))).toContain('is relative');
});

test('a role on another agent inherits only its instructions', () => {
  const roles = loadRoles(
    '{planner: {agent: codex}}',
    '{planner: {env: {KEY: k}, args: [-x], instructions: Be brief}}',
  );
  expect(roles.planner).toEqual([{ agent: 'codex', instructions: 'Be brief', ...NO_OVERRIDES }]);
});

test('a role overrides the settings that it inherits', () => {
  const roles = loadRoles(
    '{executor: {model: m, env: {B: 02}}, architect: false}',
    '{debugger: {effort: max}, executor: {env: {A: 1}}}',
  );
  expect(roles.debugger).toEqual([{ agent: 'claude', model: 'm', effort: 'max', args: [], env: { A: '1', B: '02' } }]);
  expect(roles.architect).toEqual([]);
});

test('an ACP program inherits the settings of the same program only', () => {
  const executor = '{agent: acp, command: [a], model: m}';
  const roles = loadRoles(`{executor: {effort: e}, debugger: {agent: acp, command: [b]}}`, `{executor: ${executor}}`);
  expect(roles.executor).toEqual([{ agent: 'acp', command: ['a'], model: 'm', effort: 'e', ...NO_OVERRIDES }]);
  expect(roles.debugger).toEqual([{ agent: 'acp', command: ['b'], ...NO_OVERRIDES }]);
});

test('command implies its agent, and a higher layer can re-enable a role', () => {
  const roles = loadRoles('{reviewer: {command: [sh, ""]}}', '{reviewer: false}');
  expect(roles.reviewer).toEqual([{ agent: 'command', command: ['sh', ''], ...NO_OVERRIDES }]);
});

test('fallbacks flatten in order and do not inherit the environment', () => {
  const { executor } = loadRoles(
    '{executor: {env: {URL: u}, fallback: [{model: a, fallback: {agent: codex}}, {command: x}]}}',
  );
  expect(executor.slice(1)).toEqual([
    { agent: 'claude', model: 'a', ...NO_OVERRIDES },
    { agent: 'codex', ...NO_OVERRIDES },
    { agent: 'command', command: ['x'], ...NO_OVERRIDES },
  ]);
});

test.each([
  ['\nparalel: 2', ':2: paralel: unknown key; the nearest valid one is "parallel"'],
  ['roles:\n  reviewer:\n    modle: x', ':3: roles.reviewer.modle: unknown key; the nearest valid one is "model"'],
  ['parallel: 0', 'must be a whole number, 1 or more'],
  ['limits: {step: 90}', '90 is ambiguous without a unit'],
  ['limits: {step: 2h 30x}', 'must be a duration'],
  ['verify: true', 'must be a list of shell commands'],
  ['copy: ../.env', 'inside the repository'],
  ['roles: {executor: false}', 'cannot be turned off'],
  ['roles:\n  executor: {agent: command}', ':2: roles.executor: "agent: command" needs'],
  ['roles: {executor: {agent: acp}}', '"agent: acp" needs'],
  ['roles: {executor: {agent: claude, command: x}}', 'cannot go with'],
  ['roles: {executor: {agent: cursor}}', 'must be one of claude, codex, gemini'],
  ['roles: {executor: &a {fallback: *a}}', 'inside itself'],
  ['repos: {a/b: x}', 'the name may contain only'],
  ['repos: {a: x, A: y}', 'in more than case'],
  ['repos: {a: {base: dev}}', 'needs a path'],
  ['max_agents: 3', 'is shared by all runs'],
])('%j is refused', (project, message) => {
  const errorMessage = captureInputError(() => loadTestSettings(project));
  expect(errorMessage).toMatch(/codearmy\.yaml:\d/);
  expect(errorMessage).toContain(message);
});

test('the error for an invalid flag names it', () => {
  expect(captureInputError(() => loadTestSettings('', '', { parallel: 1.5 }))).toMatch(
    /^--parallel must be a whole number/,
  );
});

test('the home caps agents at 32 unless it says otherwise', () => {
  expect(['', 'max_agents: 5'].map((text) => loadMaxAgents(KINDS, createTempFile('config.yaml', text)))).toEqual([
    32, 5,
  ]);
});

test('the only installed CLI is substituted in roles whose agent the user did not choose', () => {
  const settings = loadTestSettings('roles: {planner: {model: opus}, executor: {instructions: Test first}}');
  const { config, notes } = useInstalledAgents(settings, { claude: false, codex: true });
  expect(config.roles.executor).toEqual([{ agent: 'codex', instructions: 'Test first', ...NO_OVERRIDES }]);
  expect(config.roles.acceptor[0].agent).toBe('claude');
  expect(notes).toEqual(['claude is not installed, so codex stands in as executor, debugger.']);
  expect(useInstalledAgents(settings, { claude: true, codex: false }).config.roles.reviewer[0].agent).toBe('claude');
  expect(useInstalledAgents(settings, { claude: true, codex: true })).toEqual({ config: settings.config, notes: [] });
});

test.each([
  [{ gemini: true, opencode: true }, ['gemini', 'gemini']],
  [{ opencode: true }, ['opencode', 'opencode']],
  [{ claude: true, gemini: true }, ['claude', 'claude']],
  [{}, ['claude', 'codex']],
])('with %o installed, the executor and the reviewer are %j', (installed, expectedAgents) => {
  const { roles } = useInstalledAgents(loadTestSettings(''), installed).config;
  expect([roles.executor[0].agent, roles.reviewer[0].agent]).toEqual(expectedAgents);
});

test('each missing CLI has its own note', () => {
  expect(useInstalledAgents(loadTestSettings(''), { opencode: true }).notes).toEqual([
    'claude is not installed, so opencode stands in as planner, executor, debugger, architect, acceptor.',
    'codex is not installed, so opencode stands in as plan_reviewer, reviewer.',
  ]);
});

test('the starter file loads, also with its examples switched on', () => {
  const detected = { setup: ["echo '*' > a: b"], verify: ['npm test', 'true'] };
  expect(loadTestSettings(renderStarterConfig(detected)).repoDefaults).toMatchObject(detected);
  const blank = renderStarterConfig({ setup: [], verify: [] });
  expect(loadTestSettings(blank)).toEqual({ ...loadTestSettings(''), layers: expect.any(Array) });
  expect(loadTestSettings(blank.replace(/^# (?= *\w+:)/gm, '')).config).toMatchObject({
    parallelChecks: 1,
    budget: { usd: 20 },
  });
});
