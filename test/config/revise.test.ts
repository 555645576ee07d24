import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadSettings } from '../../src/config/config.ts';
import { reviseRunSpec } from '../../src/config/revise.ts';
import { KINDS } from '../../src/kinds/index.ts';

const directory = mkdtempSync(join(tmpdir(), 'revise-'));
afterAll(() => rmSync(directory, { recursive: true }));

function reviseConfig(initialText: string, revisionText: string) {
  const [homeFile, file] = [join(directory, 'none.yaml'), join(directory, 'named.yaml')];
  const projectFile = { path: 'codearmy.yaml', text: initialText, required: true };
  const { config } = loadSettings({ kinds: KINDS, homeFile, projectFile, flags: {}, objective: 'Work' });
  writeFileSync(file, revisionText);
  return reviseRunSpec(KINDS, { kind: 'campaign', config, objective: 'Work', repos: [{ name: 'app' }] }, file, homeFile)
    .config;
}

test('naming only a model keeps the agent, its variables and its fallback, also in the roles that inherit from it', () => {
  const { roles } = reviseConfig(
    'roles: { executor: { agent: codex, model: old, env: { URL: here }, fallback: { command: [spare] } } }',
    'roles: { executor: { model: new } }',
  );
  expect(roles.executor).toMatchObject([
    { agent: 'codex', model: 'new', env: { URL: 'here' } },
    { command: ['spare'] },
  ]);
  expect(roles.debugger).toEqual(roles.executor);
});

test('a role with its own settings inherits no change, and a disabled role stays disabled until it is set', () => {
  const initialText =
    'roles: { planner: { command: [mine] }, debugger: { model: own }, architect: false, acceptor: false }';
  const { roles } = reviseConfig(
    initialText,
    'roles: { executor: { agent: codex }, planner: { args: [-v] }, acceptor: true, reviewer: false }',
  );
  expect([roles.executor[0].agent, roles.executor[0].model, roles.debugger[0].model]).toEqual([
    'codex',
    undefined,
    'own',
  ]);
  expect([roles.architect, roles.reviewer, roles.acceptor[0].command]).toEqual([[], [], ['mine']]);
});

test('a default model stays a default, and omitted limits and budgets are unchanged', () => {
  const { roles, limits, budget } = reviseConfig(
    'limits: { failures: 9 }\nbudget: { usd: 5 }',
    'roles: { planner: { effort: low } }\nlimits: { step: 1m }\nbudget: { time: 1s }',
  );
  expect(roles.planner).toMatchObject([{ effort: 'low', modelIsDefault: true }]);
  expect([limits.failures, limits.stepMs, budget]).toEqual([9, 60_000, { usd: 5, ms: 1000 }]);
});

test("a batch's roles are changed under their own names, and a name that would change nothing is refused", () => {
  const [homeFile, file] = [join(directory, 'none.yaml'), join(directory, 'named.yaml')];
  const roleInheritance = { writer: 'executor', judge: 'reviewer' };
  const { config } = loadSettings({ kinds: KINDS, homeFile, flags: {}, objective: 'Work', roleInheritance });
  const reviseRoles = (text, batch = {}) => {
    writeFileSync(file, text);
    return reviseRunSpec(
      KINDS,
      { kind: 'batch', config, batch, objective: 'Work', repos: [{ name: 'app' }] },
      file,
      homeFile,
    ).config.roles;
  };
  expect(reviseRoles('roles: { judge: { model: new } }')).toEqual({
    writer: config.roles.writer,
    judge: [{ agent: 'codex', model: 'new', effort: 'xhigh', args: [], env: {} }],
  });
  expect(() => reviseRoles('roles: { judge: false }')).toThrow('judge');
  expect(() => reviseRoles('roles: { executor: { model: new } }')).toThrow('writer, judge');
  expect(() => reviseRoles('queues: [q]', { file })).toThrow('--resume');
});
