import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';

const agent = [{ name: 'claude', provider: 'claude' }];
const limits = { failures: 2, reworks: 2, planReworks: 3, rounds: 3, stepMs: 1, silenceMs: 1, checkMs: 1 };

/** A campaign with one slot on each host, whose tasks have just been adopted. */
export function createCampaignState(ids: string[], hosts: Record<string, object> = {}) {
  const policy = {
    parallel: 1,
    limits,
    budget: {},
    hostLostMs: 1,
    roles: { executor: agent, reviewer: agent },
    repos: [{ name: 'repo', hasSetup: false, hasChecks: false }],
  };
  const state = createState(campaignModel, {
    seq: 1,
    at: 0,
    type: 'created',
    policy,
    bases: { repo: 'base' },
    plan: 'given',
  });
  const applyNewEvent = (event) => applyEvent(campaignModel, state, { seq: state.seq + 1, at: 0, ...event });
  const addEvents = (...events) => {
    events.forEach(applyNewEvent);
    for (
      let next = decideNextEvent(campaignModel, state, 0);
      next.event;
      next = decideNextEvent(campaignModel, state, 0)
    )
      applyNewEvent(next.event);
  };
  const createFinishEvent = (task: string, outcome) => ({
    type: 'step_finished',
    key: state.tasks[task].running,
    outcome,
  });

  const roles = ['executor', 'reviewer'];
  addEvents(
    ...Object.entries(hosts).map(([name, overrides]) => ({
      type: 'host',
      host: { name, slots: 9, roles, turn: 1, ...overrides },
    })),
  );
  const task = { phase: 'P', title: '', repo: 'repo', kind: 'code', needs: [], scopes: [], hasOwnChecks: true };
  const outline = { phases: [{ id: 'P', title: '' }], tasks: ids.map((id) => ({ id, ...task })), more: false };
  addEvents({ type: 'step_finished', key: state.running, outcome: { result: 'done', outline } });
  return {
    state,
    addEvents,
    createFinishEvent,
    getRunningStep: (task: string) => state.inFlight[state.tasks[task].running]?.step,
    listRunningSteps: () =>
      Object.values(state.inFlight).map(({ step }) => `${step.task ?? 'run'} ${step.kind} ${step.host ?? 'home'}`),
  };
}
