import assert from 'node:assert/strict';
import fc from 'fast-check';
import { test } from 'vitest';
import { decideNextEvent } from '../../src/engine/decide/decide.ts';
import { formatRunStatusReason } from '../../src/engine/explain.ts';
import { applyEvent, createState } from '../../src/engine/reducers/apply-event.ts';
import { isPlannedTask, isTipPending } from '../../src/engine/selectors.ts';
import { computeRunStatus } from '../../src/engine/status.ts';
import { listStepTaskIds } from '../../src/engine/steps.ts';
import { validateControl } from '../../src/engine/validate-control.ts';
import { campaignModel } from '../../src/kinds/campaign/model/index.ts';
import { FAILURES } from './rules/outcomes.ts';
import { scenarioArbitrary } from './rules/scenarios.ts';
import { Simulation } from './rules/simulation.ts';

// The seed is fixed, so that a failure is that of the change under test. RULES_RUNS=5000 explores with a random one.
const { RULES_RUNS } = process.env;
const OPTIONS = RULES_RUNS ? { numRuns: Number(RULES_RUNS), seed: Date.now() } : { numRuns: 300, seed: 1798807636 };

const assertProperty = (...args) => fc.assert(fc.property(...args), OPTIONS);

/** Plays `scenario`, then lets all steps succeed and sends the suggested commands until the run ends. */
function runToEnd(scenario, observe) {
  const run = new Simulation(scenario, observe).playScenario();
  const finishRun = () => {
    while (!run.runUntilStopped().state.ended) run.sendSuggestedCommand();
  };
  finishRun();
  for (const { command, task, actions, isAborted } of scenario.reopenings) {
    run.playScenario([{ command, task }, ...actions, ...(isAborted ? [{ command: 'abort' }] : [])]);
    finishRun();
  }
  return run;
}

/** Each returns a function that receives each event of one run, with the preceding state. */
const observerFactories = [];
let doAllInvariantsHold: boolean | undefined;

const createInvariantProperty = (factories) =>
  fc.property(scenarioArbitrary, (scenario) => {
    const observers = factories.map((createObserver) => createObserver());
    runToEnd(scenario, (event, state) => {
      for (const observe of observers) observe(event, state);
    });
  });

/** One pass over the scenarios checks every invariant. If it fails, each test repeats it with its own invariant. */
function createInvariantTest(createObserver) {
  observerFactories.push(createObserver);
  return () => {
    doAllInvariantsHold ??= !fc.check(createInvariantProperty(observerFactories), { ...OPTIONS, endOnFailure: true })
      .failed;
    if (!doAllInvariantsHold) fc.assert(createInvariantProperty([createObserver]), OPTIONS);
  };
}

const createStepStartTest = (check) =>
  createInvariantTest(() => (event, state) => event.type === 'step_started' && check(event.step, state, event.at));
const listRunningSteps = (state) => Object.values(state.inFlight).map(({ step }) => step);
const isChecked = ({ policy }, { kind, repo, hasOwnChecks }) =>
  hasOwnChecks || (kind !== 'research' && policy.repos.find(({ name }) => name === repo).hasChecks);

test(
  'no change goes to the merge queue, and no research is delivered, unless it passed its checks and its review',
  createInvariantTest(() => {
    // The step kinds that each task's latest change has passed. A merge or a revert has no entry until an agent edits it.
    const passedSteps = new Map();
    const assertPassed = (state, id) => {
      const task = state.tasks[id];
      if ((task.kind === 'base' || task.reverts) && !passedSteps.has(id)) return;
      assert(passedSteps.get(id)?.has('check') || !isChecked(state, task), `${id} is unchecked`);
      assert(passedSteps.get(id)?.has('review'), `${id} is unapproved`);
    };
    return (event, state) => {
      const step = event.step ?? state.inFlight[event.key]?.step;
      for (const task of Object.values(state.tasks)) {
        if (state.policy.roles.reviewer.length === 0) passedSteps.get(task.id)?.add('review');
        if (task.kind === 'research' && task.next === 'done') assertPassed(state, task.id);
      }
      if (event.step?.kind === 'execute' || event.step?.kind === 'debug') passedSteps.set(step.task, new Set());
      if (['done', 'approve'].includes(event.outcome?.result)) passedSteps.get(step.task)?.add(step.kind);
      for (const { task } of event.outcome?.returned ?? []) passedSteps.set(task, new Set());
      for (const { task } of event.step?.candidates ?? []) {
        assertPassed(state, task);
        assert(step.slot !== undefined || !isChecked(state, state.tasks[task]), 'the merged tree is not checked');
      }
    };
  }),
);

test(
  'a task runs only in its own phase, after all that it depends on unless it is stacked, and one step at a time',
  createStepStartTest((step, state) => {
    for (const id of step.candidates?.map(({ task }) => task) ?? (step.task ? [step.task] : [])) {
      const { needs, phase, stack } = state.tasks[id];
      const canBeStacked = (stack || step.stack) && step.kind !== 'review' && step.kind !== 'merge';
      for (const dependency of canBeStacked ? [] : needs) assert.equal(state.tasks[dependency].next, 'done');
      if (isPlannedTask(state.tasks[id])) assert.equal(phase, state.phases.find(({ finished }) => !finished).id);
      assert(
        !listRunningSteps(state).some(
          (other) => other.task === id || other.candidates?.some(({ task }) => task === id),
        ),
      );
    }
  }),
);

test(
  'nothing is reviewed or merged on a stack, or without a check on the versions of its dependencies that landed',
  createInvariantTest(() => {
    // For each task, the key of its last edit. For each stack, the edits that it holds.
    const lastEdits = new Map();
    const editsByBase = new Map();
    // For each task, the edits of other tasks on which it last passed its checks.
    const checkedEdits = new Map();
    return ({ step, key, outcome }, state) => {
      const finishedStep = state.inFlight[key]?.step;
      if (step?.kind === 'execute' || step?.kind === 'debug') {
        assert(!step.refresh || !editsByBase.has(step.base), `${step.key} would take over the work below it`);
        lastEdits.set(step.task, step.key);
        checkedEdits.delete(step.task);
      }
      if (step?.stack?.length)
        editsByBase.set(
          `stack@${step.key}`,
          step.stack.map(({ task }) => [task, lastEdits.get(task)]),
        );
      if (finishedStep?.kind === 'check' && outcome?.result === 'done')
        checkedEdits.set(finishedStep.task, editsByBase.get(finishedStep.base));
      for (const { task, base } of step?.kind === 'review' ? [step] : (step?.candidates ?? step?.changes ?? [])) {
        assert(!editsByBase.has(base), `${step.key} has unlanded work below ${task}`);
        if (step.kind !== 'review') continue;
        for (const [id, edit] of checkedEdits.get(task) ?? [])
          assert(lastEdits.get(id) === edit, `${task} was checked on an earlier version of ${id}`);
      }
    };
  }),
);

test(
  'a stacked call is made only with stacking on, on checked work, and in a slot that no ready task can use',
  createStepStartTest(({ agent, task, kind, stack }, state) => {
    const listPending = (id) => state.tasks[id].needs.filter((need) => state.tasks[need].next !== 'done');
    for (const change of stack ?? []) assert.equal(change.commit, state.tasks[change.task].commit);
    if (!agent || !task || listPending(task).length === 0) return;
    assert(state.policy.stack && state.stackWaste?.stoppedAtSeq === undefined);
    for (const id of listPending(task)) assert.match(state.tasks[id].next, /^(review|merge)$/);
    if (kind === 'execute' && !isTipPending(state)) assert(state.backlog.every((id) => listPending(id).length > 0));
  }),
);

test(
  'neither an early check nor a restack without a conflict costs a task a call or an attempt, or loses its work',
  createInvariantTest(() => {
    let assertUnchanged: (() => void) | undefined;
    const summarizeTask = ({ next, attempts, failureCount, reworkCount, mergeRejectionCount, commit }) =>
      JSON.stringify([/execute|debug/.test(next), attempts, failureCount, reworkCount, mergeRejectionCount, !commit]);
    return ({ key, outcome }, state) => {
      assertUnchanged?.();
      assertUnchanged = undefined;
      const step = state.inFlight[key]?.step;
      if (!outcome || outcome.returned || state.hasDeferredFailures || !(step?.changes || step?.stack)) return;
      const tasks = Object.values(state.tasks);
      const expected = tasks.map(summarizeTask);
      assertUnchanged = () => assert.deepEqual(tasks.map(summarizeTask), expected);
    };
  }),
);

test(
  'no step starts for a task that is taken over, and no agent starts before its submission is imported',
  createInvariantTest(() => {
    const owners = new Map();
    return ({ step, control, key, outcome }, state) => {
      const isApplied = control && validateControl(campaignModel, state, control) === undefined;
      if (isApplied && ['takeover', 'submit'].includes(control.command)) owners.set(control.task, control);
      else if (isApplied && control.command === 'retry' && owners.get(control.task)?.command === 'takeover')
        owners.delete(control.task);
      const finishedStep = state.inFlight[key]?.step;
      // A new task may reuse the id of one that was cancelled, or that had another repository or kind.
      for (const id of owners.keys()) if (state.tasks[id]?.next === 'cancelled') owners.delete(id);
      for (const { id, repo, kind } of outcome?.outline?.tasks ?? [])
        if (state.tasks[id]?.repo !== repo || state.tasks[id]?.kind !== kind) owners.delete(id);
      if (
        outcome &&
        finishedStep?.submission &&
        finishedStep.submission.commit === owners.get(finishedStep.task)?.commit
      )
        owners.delete(finishedStep.task);
      for (const id of step?.candidates?.map(({ task }) => task) ?? [step?.task]) {
        const owner = owners.get(id);
        assert(
          !owner || (owner.commit && step.submission?.commit === owner.commit),
          `${step?.key} ignores ${owner?.id}`,
        );
      }
    };
  }),
);

test(
  'no planned task starts a step while a replan may still drop it',
  createStepStartTest((step, { planning, tasks }) => {
    if (planning?.purpose === 'replan') for (const id of listStepTaskIds(step)) assert(!tasks[id].plan, step.key);
  }),
);

test(
  'no more run at once than parallel and parallel_checks allow',
  createStepStartTest((step, state) => {
    const { parallel, parallelChecks = parallel } = state.policy;
    const isCheckStep = ({ kind, slot }) => ['check', 'premerge', 'merge'].includes(kind) && slot !== undefined;
    const isEditing = ({ kind }) => kind === 'execute' || kind === 'debug';
    if (step.kind === 'premerge')
      assert(listRunningSteps(state).filter((other) => isCheckStep(other) || isEditing(other)).length < parallelChecks);
    if (step.task) assert(listRunningSteps(state).filter(({ task }) => task).length < parallel);
    if (isCheckStep(step)) assert(listRunningSteps(state).filter(isCheckStep).length < parallelChecks);
  }),
);

test(
  'no two running steps share a slot, or merge into one repository',
  createStepStartTest((step, state) => {
    for (const other of listRunningSteps(state)) {
      assert(step.slot === undefined || other.slot !== step.slot);
      assert(step.kind !== 'merge' || other.kind !== 'merge' || other.repo !== step.repo);
    }
  }),
);

test(
  'a session is resumed in the worktree where it started',
  createInvariantTest(() => {
    const slots = new Map();
    return ({ step }) => {
      if (step?.agent?.session) assert.equal(step.slot, slots.get(step.agent.session));
      if (step) slots.set(step.key, step.slot);
    };
  }),
);

test(
  'no key is used twice',
  createInvariantTest(() => {
    const keys = new Set();
    return ({ step }) => assert(!step || keys.size < keys.add(step.key).size, step?.key);
  }),
);

test(
  'no agent starts while the run is paused or aborting, its budget is exceeded or the provider has an outage',
  createStepStartTest(({ agent }, { paused, aborting, spend, policy, outages }, now) => {
    if (!agent) return;
    assert(!paused && !aborting && spend.usd < (policy.budget.usd ?? Infinity));
    assert((outages[agent.provider]?.until ?? 0) <= now);
  }),
);

test(
  'a run completes only with every task landed once or cancelled, nothing running, and its result published',
  createInvariantTest(() => {
    let landed = [];
    const tips = {};
    const published = {};
    return (event, state) => {
      const step = state.inFlight[event.key]?.step;
      for (const { task, commit } of event.outcome?.landed ?? []) {
        assert(!landed.includes(task), `${task} landed twice`);
        landed.push(task);
        tips[step.repo] = commit;
      }
      if (step?.kind === 'publish' && !step.checkOnly && event.outcome?.result === 'done')
        published[step.repo] = step.tips[step.repo];
      // An amended branch may replace the tip.
      if (event.outcome?.adoption?.graft) delete tips[step.repo];
      if (event.type === 'ended') assert.deepEqual(state.inFlight, {});
      if (event.result !== 'completed') return;
      if (state.aborting) {
        // It returns to its verified result, which the next test covers.
        landed = landed.filter((id) => !state.restorePoint.landedTaskIds.includes(id));
        for (const repo of Object.keys(tips)) delete tips[repo];
        return;
      }
      for (const { id, kind, next } of Object.values(state.tasks)) {
        assert(next === 'cancelled' || (next === 'done' && (kind === 'research' || landed.includes(id))), id);
      }
      for (const [repo, tip] of Object.entries(tips)) assert.equal(published[repo], tip);
    };
  }),
);

test(
  'a run that has completed once always ends as completed, and publishes only results that passed the final check',
  createInvariantTest(() => {
    let hasCompleted = false;
    return ({ type, result, step }, state) => {
      if (hasCompleted && type === 'ended') assert.equal(result, 'completed');
      if (hasCompleted && step?.kind === 'publish' && !step.checkOnly) {
        assert.equal(state.stage, 'finish');
        assert(!Object.values(state.repos).some((repo) => repo.needsRecheck));
      }
      hasCompleted ||= result === 'completed';
    };
  }),
);

test('an aborted follow-up, revert, update or replan leaves the result that is on the branch', () => {
  assertProperty(scenarioArbitrary, (scenario) => {
    const { state } = runToEnd(scenario);
    if (state.ended !== 'completed') return;
    // Publishing several repositories is not atomic, so an abort may come between two of them.
    assert(Object.values(state.repos).some(({ tip, published }) => tip === published));
    assert.deepEqual([state.active, state.backlog, state.planning], [[], [], undefined]);
  });
});

test(
  "nothing is published while a person's commits wait to be merged",
  createInvariantTest(() => ({ step }, state) => {
    if (step?.kind !== 'publish' || step.checkOnly) return;
    assert(!state.repos[step.repo].adoptions);
    assert(!state.active.some((id) => state.tasks[id].adoption && state.tasks[id].repo === step.repo));
  }),
);

test('a run that awaits input has a reason, and its suggested commands lead to its end', () => {
  assertProperty(scenarioArbitrary, (scenario) => {
    const run = new Simulation(scenario).playScenario();
    while (!run.runUntilStopped().state.ended) {
      assert.match(computeRunStatus(run.state), /paused|needs_human/);
      assert(formatRunStatusReason(run.state, 'en', run.now));
      run.sendSuggestedCommand();
    }
  });
});

test('steps that always fail in the same way stop the run', () => {
  const resultArbitraries = Object.entries(FAILURES).map(([kind, results]) => [
    kind,
    fc.constantFrom(...results, 'lost', 'refused'),
  ]);
  const failureModes = fc.record(Object.fromEntries(resultArbitraries), { requiredKeys: [] });
  assertProperty(scenarioArbitrary, failureModes, fc.nat(5), (scenario, failureMode, variant) => {
    const getResult = ({ kind, slot }) =>
      slot === undefined && failureMode[kind] !== 'conflict' ? undefined : failureMode[kind];
    new Simulation(scenario).playScenario().runUntilStopped(getResult, variant);
  });
});

test('replaying the events gives the same state, even if the state is serialized to JSON in between', () => {
  const roundTripJson = (value) => JSON.parse(JSON.stringify(value));
  const DECIDED = ['step_started', 'phase_finished', 'deferral_ended', 'parked', 'ended'];
  assertProperty(scenarioArbitrary, fc.integer({ min: 1, max: 40 }), (scenario, interval) => {
    const run = runToEnd(scenario);
    const [created, ...events] = run.events;
    let state = createState(campaignModel, created);
    for (const { seq, at, ...event } of events) {
      if (seq % interval === 0) state = roundTripJson(state);
      if (DECIDED.includes(event.type))
        assert.deepEqual(roundTripJson(decideNextEvent(campaignModel, state, at)), { event });
      applyEvent(campaignModel, state, { seq, at, ...event });
    }
    assert.deepEqual(roundTripJson(state), roundTripJson(run.state));
  });
});
