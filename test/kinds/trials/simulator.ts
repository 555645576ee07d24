import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { validateControl } from '../../../src/engine/validate-control.ts';
import { trialsModel } from '../../../src/kinds/trials/model/index.ts';
import { getVerdictReason, VERDICTS_BY_REASON } from '../../../src/kinds/trials/model/ranking.ts';
import { MISS_ALPHA } from '../../../src/kinds/trials/model/statistics.ts';

export const GOAL = { primary: { name: 'ms', direction: 'lower' }, secondary: [], gates: [] };
export const createPercentAmount = (value: number) => ({ value, isPercent: true });

const AGENT = [{ name: 'command', provider: 'script' }];
const LIMITS = { failures: 1, reworks: 1, planReworks: 1, rounds: 1, stepMs: 1e6, silenceMs: 1e6, checkMs: 1e6 };

/**
 * Runs `trialsModel` with functions in place of agents and jobs. `measure(trial, purpose, resource)` returns one run's
 * metrics; `trial` is undefined for the base. A step succeeds unless `overrideOutcome(step)` returns an outcome.
 */
export class TrialsSimulator {
  steps = [];
  now = 0;

  constructor({
    measure,
    overrideOutcome = () => undefined,
    hypothesisCount = 3,
    runs = 3,
    pairCount = 10,
    policy = {},
    ...trialsOverrides
  }) {
    const trials = {
      goal: GOAL,
      rounds: 1,
      resources: ['local'],
      panel: [],
      autoMerge: false,
      missAlpha: MISS_ALPHA,
      hypotheses: [],
      ...trialsOverrides,
    };
    const roles = Object.fromEntries(['planner', 'executor', 'debugger', ...trials.panel].map((role) => [role, AGENT]));
    const repos = [{ name: 'app', hasSetup: false, hasChecks: true }];
    const runPolicy = { kind: 'trials', parallel: 3, limits: LIMITS, budget: {}, roles, repos, trials, ...policy };
    const state = createState(trialsModel, {
      seq: 1,
      at: 0,
      type: 'created',
      policy: runPolicy,
      bases: { app: 'base' },
    });
    Object.assign(this, { measure, overrideOutcome, hypothesisCount, runs, pairCount, state });
  }

  /** Runs until the run ends or awaits input, or until `shouldStop` is true for the next step to finish. */
  run(shouldStop = (_step) => false) {
    for (let iteration = 0; iteration < 20_000; iteration++) {
      const { event, wakeAt } = decideNextEvent(trialsModel, this.state, this.now);
      const [running] = Object.values(this.state.inFlight);
      if (event) this.#add(event);
      else if (running && shouldStop(running.step)) return this;
      else if (running) this.#finish(running);
      else if (wakeAt) this.now = wakeAt;
      else return this;
    }
    throw new Error('The run did not terminate within 20,000 iterations');
  }

  /** Returns the validation error, if any. */
  sendControl(command: string, fields = {}) {
    const control = { id: `c${this.state.seq}`, by: 'test', via: 'cli', command, ...fields };
    const error = validateControl(trialsModel, this.state, control);
    this.#add({ type: 'control', control });
    return error;
  }

  get verdictReasons() {
    return this.state.trials.trials.map((trial) => getVerdictReason(this.state, trial)?.why);
  }

  get verdicts() {
    return this.verdictReasons.map((why) => VERDICTS_BY_REASON[why]);
  }

  countSteps = (kind: string, task?: string) =>
    this.steps.filter((step) => step.kind === kind && (!task || step.task === task)).length;

  #add(event) {
    if (event.step) this.steps.push(event.step);
    applyEvent(trialsModel, this.state, { seq: this.state.seq + 1, at: this.now, ...event });
  }

  #finish({ step, stopping }) {
    const outcome = stopping ? { result: 'stopped' } : (this.overrideOutcome(step) ?? this.#success(step));
    this.#add({ type: 'step_finished', key: step.key, outcome: { result: 'done', ...outcome } });
  }

  #success({ kind, key, task, job, candidates, subject }) {
    const { pendingHypotheses, measurementRequests, rounds } = this.state.trials;
    switch (kind) {
      case 'plan':
        return {
          trials: { proposed: Array.from({ length: this.hypothesisCount }, (_, i) => ({ hypothesis: `${key} ${i}` })) },
        };
      case 'screen':
        return {
          trials: {
            screened: pendingHypotheses.length,
            admitted: pendingHypotheses.map((proposal) => ({ ...proposal, slug: 'idea' })),
          },
        };
      case 'execute':
      case 'debug':
        return { commit: task, trials: { lines: 10 } };
      case 'review':
        return { result: 'approve', trials: { stance: 'approve' } };
      case 'job':
        return { job: { state: job.act === 'cancel' ? 'cancelled' : 'succeeded', node: 'n1' } };
      case 'merge':
        return { landed: candidates.map(({ task, commit }) => ({ task, commit })) };
      case 'record':
        return { commit: key };
      case 'tally': {
        const request = measurementRequests.find(({ job }) => job === subject);
        const baseline = request.purpose === 'confirm' ? this.#sample(rounds.at(-1).commit, request) : undefined;
        return { trials: { samples: this.#sample(request.commit, request), baseline } };
      }
      default:
        return {};
    }
  }

  #sample(commit: string, { purpose, resource }) {
    const length = purpose === 'confirm' ? this.pairCount : this.runs;
    const runs = Array.from({ length }, () => this.measure(commit === 'base' ? undefined : commit, purpose, resource));
    return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, runs.map((run) => run[name])]));
  }
}

/** Returns a noise-free `measure` function. The values of `table[trial]` override those of `table.base`. */
export const createExactMeasure =
  (table) =>
  (trial = 'base') => ({ ms: 100, ...table.base, ...table[trial] });
