import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildEditorSchemas } from '../../src/app/editor-schemas.ts';
import { loadSettings } from '../../src/config/config.ts';
import { parseLayer } from '../../src/config/config-file.ts';
import { reviseRunSpec } from '../../src/config/revise.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { checkUnusedSettings } from '../../src/runtime/launch/unused-settings.ts';
import { captureInputError, createTempFile } from './files.ts';

const HOME_FILE = join(import.meta.dirname, 'no-such-config.yaml');

const ROLE_INHERITANCE_BY_KIND = {
  campaign: undefined,
  loop: { executor: 'executor', reviewer: 'reviewer' },
  batch: { writer: 'executor' },
  trials: { planner: 'planner', executor: 'executor', debugger: 'executor', reviewer: 'reviewer', skeptic: 'reviewer' },
};

const INITIAL_SETTINGS = {
  hosts: { remote: '/remote.git' },
  gitlab: { url: 'https://gitlab.example.com', project: 'group/app' },
  feishu: { app_id: 'cli_0000000000000000', chat_id: 'oc_old' },
};

const REQUIRED_SUBKEYS = { github: { repository: 'owner/app' } };

/** For each key of the schema, a value that differs from the run's. `*` stands for any key that has no sample of its own. */
const SAMPLES = {
  parallel: 7,
  setup: 'make setup',
  verify: 'make test',
  copy: '.env',
  parallel_checks: 7,
  stack: true,
  max_agents: 7,
  'hosts.remote': '/other.git',
  'hosts.lost_after': '7m',
  protected: 'docs',
  'repos.app.path': '/moved',
  'repos.app.base': 'develop',
  'repos.app.*': 'other',
  'sandbox.*': '/data',
  language: 'zh',
  'commit.template': '[{{task}}] {{subject}}',
  'commit.sign': true,
  'budget.time': '7h',
  'budget.*': 7,
  'resources.*': { local: { capacity: 7 } },
  'trials.primary_metric': { name: 'ms', direction: 'lower' },
  'trials.secondary_metrics': { name: 'ms', direction: 'lower' },
  'trials.gates': { ms: { max: 7 } },
  'trials.auto_merge': true,
  'trials.*': 7,
  'gitlab.url': 'https://other.example.com',
  'gitlab.*': 7,
  'github.url': 'https://other.example.com',
  'github.repository': 'owner/other',
  'github.*': 7,
  'pull_request.auto_fix': false,
  'pull_request.max_fix_rounds': 7,
  'feishu.app_id': 'cli_7777777777777777',
  'feishu.chat_id': 'oc_new',
  'feishu.domain': 'lark',
  'feishu.allow': 'ou_new',
  notify: 'true --notify',
  'webhook.*': { port: 7 },
  'dashboard.port': 7,
  'dashboard.host': 'localhost',
  'prices.*': { model: { input: 7, output: 7 } },
  'limits.step': '7m',
  'limits.silence': '7m',
  'limits.check': '7m',
  'limits.*': 7,
  'roles.*': { model: 'other' },
};

const getProperties = (schema) => schema.properties ?? schema.anyOf?.map(getProperties).find(Boolean);

/** Every key and subkey of the configuration's schema, with a file that changes it. */
function listCases() {
  return Object.entries(getProperties(buildEditorSchemas().config)).flatMap(([key, schema]) => {
    if (key === 'repos')
      return Object.keys(getProperties(schema.additionalProperties)).map((name) => [
        `repos.app.${name}`,
        { repos: { app: { [name]: SAMPLES[`repos.app.${name}`] ?? SAMPLES['repos.app.*'] } } },
      ]);
    const subkeys = key === 'webhook' ? undefined : getProperties(schema);
    if (!subkeys) return [[key, { [key]: SAMPLES[key] ?? SAMPLES[`${key}.*`] }]];
    return Object.keys(subkeys).map((name) => [
      `${key}.${name}`,
      {
        [key]: {
          ...(INITIAL_SETTINGS[key] ?? REQUIRED_SUBKEYS[key]),
          [name]: SAMPLES[`${key}.${name}`] ?? SAMPLES[`${key}.*`],
        },
      },
    ]);
  });
}

function createSpec(kind, initialSettings = INITIAL_SETTINGS, kindLayers = []) {
  const projectFile = { path: 'start.yaml', text: JSON.stringify(initialSettings), required: true };
  const roleDefaults = { objective: 'Work', roleInheritance: ROLE_INHERITANCE_BY_KIND[kind], layers: kindLayers };
  const { config, layers } = loadSettings({
    kinds: KINDS,
    homeFile: HOME_FILE,
    projectFile,
    flags: {},
    ...roleDefaults,
  });
  const repo = {
    name: 'app',
    source: '/app',
    baseRef: 'refs/heads/main',
    baseCommit: 'abc',
    setup: [],
    verify: [],
    copy: [],
  };
  const spec = { kind, [kind]: {}, config, objective: 'Work', repos: [repo], notes: [] };
  return checkUnusedSettings(KINDS, spec, layers, roleDefaults, 'start.yaml');
}

const applyRevision = (spec, settings) =>
  reviseRunSpec(KINDS, spec, createTempFile('next.yaml', JSON.stringify(settings)), HOME_FILE);

describe.each(Object.keys(ROLE_INHERITANCE_BY_KIND))('resume --config of a run of kind %s', (kind) => {
  test('applies each key of the schema, or refuses it by name', () => {
    const spec = createSpec(kind);
    const cases = listCases();
    expect(cases.length).toBeGreaterThan(50);
    for (const [key, settings] of cases) {
      let revised = spec;
      try {
        revised = applyRevision(spec, settings);
      } catch ({ message }) {
        expect(message, key).toContain(`: ${key.split('.')[0]}`);
        expect(message, key).toMatch(/does not apply|cannot change|is not among|shared by all runs|own roles/);
        continue;
      }
      expect(revised, key).not.toEqual(spec);
    }
  });

  test('takes the file that the run started with, with a new budget', () => {
    const initialSettings = {
      ...INITIAL_SETTINGS,
      parallel: 2,
      trials: { runs: 5 },
      limits: { rounds: 1 },
      roles: { architect: false },
    };
    expect(
      applyRevision(createSpec(kind, initialSettings), { ...initialSettings, budget: { usd: 9 } }).config.budget.usd,
    ).toBe(9);
  });
});

test.each([
  ['campaign', { repos: { api: '/api' } }, "repos.api: is not among this run's repos: app"],
  ['campaign', { hosts: false }, 'hosts: cannot change'],
  ['loop', { parallel: 2 }, 'parallel: does not apply to a loop'],
  ['batch', { limits: { rounds: 2 } }, 'limits.rounds: does not apply to a batch'],
])('a %s refuses %j', (kind, settings, message) => {
  expect(captureInputError(() => applyRevision(createSpec(kind), settings))).toContain(message);
});

test('the trials panel inherits a changed reviewer', () => {
  const { roles } = applyRevision(createSpec('trials'), { roles: { reviewer: { model: 'other' } } }).config;
  expect(roles.skeptic[0].model).toBe('other');
});

test('a change of writable paths keeps the hidden ones, and a read-only mode', () => {
  const spec = createSpec('loop', { sandbox: { hide: '/keys' } });
  spec.config.sandbox.readOnly = true;
  const { sandbox } = applyRevision(spec, { sandbox: { write: '/data' } }).config;
  expect(sandbox).toEqual({ write: ['/data'], hide: ['/keys'], readOnly: true });
});

describe('at the start, a key that the run does not use', () => {
  test("is refused in the run's own file", () => {
    const layer = parseLayer(KINDS, { name: 'batch.yaml', text: 'limits: { rounds: 2 }' }, '/');
    expect(captureInputError(() => createSpec('batch', {}, [layer]))).toBe(
      'batch.yaml:1: limits.rounds: does not apply to a batch',
    );
  });

  test('is named in the notes if --config has it', () => {
    expect(createSpec('loop', { parallel: 2 }).notes).toEqual(['This run does not use: parallel.']);
  });
});
