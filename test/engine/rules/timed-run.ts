import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';
import { createOutcome, getSuccessResult } from './outcomes.ts';

const agent = [{ name: 'claude', provider: 'claude' }];
const limits = { failures: 2, reworks: 2, planReworks: 3, rounds: 3, stepMs: 1, silenceMs: 1, checkMs: 1 };
const DEFAULT_DURATIONS_MS = { execute: 4000, debug: 4000, review: 3000 };
const CHECK_MS = 1000;
const CHECK_STEP_KINDS = ['baseline', 'check', 'premerge', 'merge', 'recheck'];

/**
 * A campaign on the real engine in virtual time. `needsById` is its plan. `script` may return the `result` and the
 * duration `ms` of a step. A tree is modelled as a set of edits, and one that has passed is not checked again.
 */
export class TimedRun {
  now = 0;
  /** Every step so far, with `startedAt`, `endsAt` and `result`. */
  steps = [];
  #editsByCommit = new Map([['base', new Map()]]);
  #passedTrees = new Set();

  constructor(needsById, { script = () => undefined, ...settings } = {}) {
    const policy = {
      parallel: 8,
      limits,
      budget: {},
      roles: { executor: agent, debugger: agent, reviewer: agent },
      repos: [{ name: 'repo', hasSetup: false, hasChecks: true }],
      ...settings,
    };
    const created = { seq: 1, at: 0, type: 'created', policy, bases: { repo: 'base' }, plan: 'given' };
    this.needsById = needsById;
    this.script = script;
    this.state = createState(campaignModel, created);
  }

  /** Runs until `isReached()`, or until the run ends or awaits input. */
  runUntil(isReached = () => false) {
    for (;;) {
      const { event, wakeAt = Infinity } = decideNextEvent(campaignModel, this.state, this.now);
      if (event) {
        this.#addEvent(event);
        if (event.step) this.#startStep(event.step);
        continue;
      }
      const running = this.steps.filter(({ key }) => this.state.inFlight[key]);
      if (isReached() || (running.length === 0 && wakeAt === Infinity)) return this;
      for (const step of running.filter(({ key }) => this.state.inFlight[key].stopping)) {
        step.endsAt = this.now;
        step.result = 'stopped';
      }
      const [next] = running.sort((a, b) => a.endsAt - b.endsAt);
      this.now = Math.min(next?.endsAt ?? Infinity, wakeAt);
      if (next?.endsAt === this.now) this.#finishStep(next);
    }
  }

  sendControl(fields) {
    this.#addEvent({ type: 'control', control: { id: `c${this.state.seq}`, by: 'test', via: 'cli', ...fields } });
    return this;
  }

  listSteps = (task, kind) => this.steps.filter((step) => step.task === task && (!kind || step.kind === kind));

  listCalledRoles = (task) => this.listSteps(task).flatMap(({ agent }) => agent?.role ?? []);

  /** For each task with work in `commit`, the key of the step that made that version. */
  getEdits = (commit = this.state.repos.repo.tip) => Object.fromEntries(this.#editsByCommit.get(commit));

  #addEvent = (event) => applyEvent(campaignModel, this.state, { seq: this.state.seq + 1, at: this.now, ...event });

  /** As git does, a merge brings the whole history of each commit, and a restack only each task's own change. */
  #applyChanges(base, changes, isOwnChangeOnly = false) {
    const edits = changes.flatMap(({ task, commit }) =>
      [...this.#editsByCommit.get(commit)].filter(([id]) => !isOwnChangeOnly || id === task),
    );
    return new Map([...this.#editsByCommit.get(base), ...edits]);
  }

  #getTree(step) {
    const edits = this.#applyChanges(step.commit ?? step.tips.repo, step.candidates ?? step.changes ?? []);
    return [...edits.values()].sort().join();
  }

  #startStep(step) {
    const isChecked = CHECK_STEP_KINDS.includes(step.kind) && !this.#passedTrees.has(this.#getTree(step));
    const { result = getSuccessResult(step), ms = isChecked ? CHECK_MS : (DEFAULT_DURATIONS_MS[step.kind] ?? 0) } =
      this.script(step, this) ?? {};
    this.steps.push({ ...step, result, startedAt: this.now, endsAt: this.now + ms });
  }

  #finishStep(step) {
    const { key, kind, task, tips, result } = step;
    const outcome = kind === 'adopt' ? this.#createOutline() : createOutcome(step, result, 0, this.now);
    if (CHECK_STEP_KINDS.includes(kind) && result === 'done') this.#passedTrees.add(this.#getTree(step));
    if (kind === 'execute' || kind === 'debug')
      this.#editsByCommit.set(key, new Map([...this.#editsByCommit.get(step.base), [task, key]]));
    if (kind === 'restack') {
      const { base, commit } = outcome.returned?.[0] ?? outcome;
      if (base) this.#editsByCommit.set(base, this.#applyChanges(tips.repo, step.stack, true));
      if (commit) this.#editsByCommit.set(commit, this.#applyChanges(base, [step], true));
    }
    for (const [index, { commit }] of (outcome.landed ?? []).entries())
      this.#editsByCommit.set(commit, this.#applyChanges(tips.repo, step.candidates.slice(0, index + 1)));
    this.#addEvent({ type: 'step_finished', key, outcome });
  }

  #createOutline() {
    const phase = `P${this.state.plans.length}`;
    const fields = { phase, title: '', repo: 'repo', kind: 'code', scopes: [], hasOwnChecks: false };
    const tasks = Object.entries(this.needsById).map(([id, needs]) => ({
      id,
      needs,
      isUnchanged: id in this.state.tasks,
      ...fields,
    }));
    return { result: 'done', outline: { phases: [{ id: phase, title: '' }], tasks, more: false } };
  }
}

/** Four chains of five tasks, of which two are sent back once. A scheduler that waits for approvals needs 46 s. */
export function createPipelineRun(settings) {
  const needsById = Object.fromEntries(
    [...'abcd'].flatMap((chain) =>
      [1, 2, 3, 4, 5].map((index) => [`${chain}${index}`, index > 1 ? [`${chain}${index - 1}`] : []]),
    ),
  );
  const script = ({ kind, task, agent }) => {
    if (kind === 'execute' && agent.attempt > 1) return { ms: 2000 };
    return kind === 'review' && ['a2', 'b4'].includes(task) && agent.attempt === 1 ? { result: 'rework' } : undefined;
  };
  return new TimedRun(needsById, { ...settings, script });
}
