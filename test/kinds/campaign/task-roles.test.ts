import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadSettings } from '../../../src/config/config.ts';
import { createPolicy } from '../../../src/config/policy.ts';
import { reviseRunSpec } from '../../../src/config/revise.ts';
import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { findAgentSpec } from '../../../src/engine/model-role.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';
import { parsePlan } from '../../../src/kinds/campaign/model/parse-plan.ts';
import { KINDS } from '../../../src/kinds/index.ts';
import { captureInputError, createTempFile } from '../../config/files.ts';

const HOME_FILE = join(import.meta.dirname, 'no-such-config.yaml');
const ROLES = { planner: { model: 'large' }, executor: { model: 'medium' }, cheap: { model: 'small' } };

const writeConfig = (roles) => createTempFile('config.yaml', JSON.stringify({ roles }));

function createSpec(roles) {
  const projectFile = { path: writeConfig(roles), required: true };
  const { config } = loadSettings({ kinds: KINDS, homeFile: HOME_FILE, projectFile, flags: {}, objective: '' });
  return { kind: 'campaign', objective: '', config, repos: [{ name: 'repo', setup: [], verify: [] }] };
}

/** The agents that are called for one task whose every attempt ends with `result`. */
function listCalledAgents(roles, { modelRole, result = 'failed', hasPlan = true } = {}) {
  const policy = createPolicy(createSpec({ plan_reviewer: false, ...roles }), KINDS.campaign.config);
  const created = {
    seq: 1,
    at: 0,
    type: 'created',
    policy,
    bases: { repo: 'base' },
    plan: hasPlan ? 'given' : undefined,
  };
  const state = createState(campaignModel, created);
  const task = { id: 'A', phase: 'P', title: 'A', repo: 'repo', kind: 'code', needs: [], scopes: [], modelRole };
  const outline = { phases: [{ id: 'P', title: '' }], tasks: [task], more: false };
  const agents = [];
  while (!state.isAwaitingInput) {
    const { event } = decideNextEvent(campaignModel, state, state.seq);
    const [{ step } = {}] = Object.values(state.inFlight);
    if (event?.step?.task) agents.push(event.step.agent);
    const finished = {
      type: 'step_finished',
      key: step?.key,
      outcome: { result: step?.task ? result : 'done', outline },
    };
    applyEvent(campaignModel, state, { ...(event ?? finished), seq: state.seq + 1, at: state.seq });
  }
  return agents;
}

const listCalledModels = (roles, options) => listCalledAgents(roles, options).map(({ model }) => model);

describe('roles that the user defines', () => {
  test('inherit from the executor', () => {
    const { config } = createSpec({ executor: { instructions: 'Be brief' }, cheap: { model: 'small' } });
    expect(config.roles.cheap).toMatchObject([{ agent: 'claude', model: 'small', instructions: 'Be brief' }]);
  });

  test.each([
    ['reveiwer', 'reviewer'],
    ['Executor', 'executor'],
    ['plan-reviewer', 'plan_reviewer'],
    ['debug', 'debugger'],
  ])('cannot be named %s', (name, intended) => {
    expect(captureInputError(() => createSpec({ [name]: { model: 'small' } }))).toContain(
      `unknown key; the nearest valid one is "${intended}"`,
    );
  });

  test('can be added to a run', () => {
    const { config } = reviseRunSpec(KINDS, createSpec(ROLES), writeConfig({ slow: { effort: 'high' } }), HOME_FILE);
    expect(config.roles.slow).toMatchObject([{ model: 'medium', effort: 'high' }]);
  });
});

describe("a task's role", () => {
  test('must be a role of the run', () => {
    const context = { author: 'user', repos: ['repo'], roles: ['executor', 'cheap'] };
    const { errors } = parsePlan([{ id: 'A', title: 'A', role: 'chep' }], context);
    expect(errors).toEqual([{ path: [0, 'role'], message: expect.stringMatching(/"chep".*executor, cheap$/) }]);
  });

  test('selects the model, and leaves the role and the attempt count of each step', () => {
    expect(listCalledAgents(ROLES, { modelRole: 'cheap' })).toMatchObject([
      { role: 'executor', model: 'small', attempt: 1 },
      { role: 'debugger', model: 'small', attempt: 2 },
      { role: 'debugger', model: 'large', attempt: 3 },
    ]);
  });
});

describe('the last attempt at a failing task', () => {
  test("uses the planner's model with the debugger's instructions", () => {
    const roles = { planner: { model: 'large', instructions: 'Plan' }, debugger: { instructions: 'Debug' } };
    const spec = findAgentSpec(createSpec(roles).config, listCalledAgents(roles).at(-1));
    expect(spec).toMatchObject({ model: 'large', instructions: 'Debug' });
  });

  test('uses the model that the user set for the debugger', () => {
    expect(listCalledModels({ ...ROLES, debugger: { model: 'medium' } })).toEqual(['medium', 'medium', 'medium']);
  });

  test("uses another provider's planner only if the run has called it", () => {
    const roles = { ...ROLES, executor: { agent: 'codex', model: 'medium' } };
    expect(listCalledModels(roles).at(-1)).toBe('medium');
    expect(listCalledModels(roles, { hasPlan: false }).at(-1)).toBe('large');
  });

  test('is not the triage of a question', () => {
    expect(listCalledModels(ROLES, { result: 'blocked' })).toEqual(['medium', 'medium']);
  });
});
