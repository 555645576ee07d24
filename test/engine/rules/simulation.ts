import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { getSuggestedCommands } from '../../../src/engine/suggested-commands.ts';
import { parseTaskArgument } from '../../../src/engine/task-argument.ts';
import { validateControl } from '../../../src/engine/validate-control.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';
import { createOutcome, createOutline, getSuccessResult, listFailureOutcomes } from './outcomes.ts';

/** Far more than any scenario needs. */
const MAX_EVENTS = 5000;

const pickItem = (items, n) => items[n % items.length];
const roundTripJson = (value) => JSON.parse(JSON.stringify(value));

/** The real engine, with a scenario replacing the workflow, the steps and the user. */
export class Simulation {
  events = [];
  now = 1_000_000;

  /** `observe` receives each event with the state that it is about to be applied to. */
  constructor(scenario, observe = () => {}) {
    const { settings, approvePlan, allowRedBase, isPlanGiven } = scenario;
    const repos = scenario.repos.map((repo, index) => ({ ...repo, name: `repo${index}` }));
    const policy = { ...settings, approvePlan, allowRedBase, repos };
    const bases = Object.fromEntries(repos.map(({ name }) => [name, `${name}@start`]));
    const plan = isPlanGiven ? 'given' : undefined;
    this.events.push(roundTripJson({ seq: 1, at: this.now, type: 'created', policy, bases, plan }));
    Object.assign(this, { scenario, observe, state: createState(campaignModel, roundTripJson(this.events[0])) });
    this.#applyDecisions();
  }

  /** Applies the scenario's actions. A run that awaits input gets its first suggested command, so that it continues. */
  playScenario(actions = this.scenario.actions) {
    for (const action of actions) {
      const running = this.#listRunningSteps();
      if ('command' in action) this.#sendControl(this.#createControl(action));
      else if ('sleep' in action) this.now += action.sleep;
      else if (running.length === 0) this.#advanceIdleRun();
      else if ('errorIndex' in action)
        this.#addEvent({ type: 'step_stuck', key: pickItem(running, action.errorIndex).step.key });
      else this.#finishStep(pickItem(running, action.finish), action.failureIndex);
      if (!action.isBatched) this.#applyDecisions();
    }
    this.#applyDecisions();
    return this;
  }

  /** Runs until the run ends or awaits input. Each step gets the result of `getResult`, or else succeeds. */
  runUntilStopped(getResult = () => undefined, variant = 0) {
    while (!this.state.ended && !this.state.isAwaitingInput) {
      const [running] = this.#listRunningSteps();
      if (running) this.#endStep(running.step, running.stopping ? 'stopped' : getResult(running.step), variant);
      else if (this.wakeAt > this.now) this.now = this.wakeAt;
      else this.#fail('The run has no running step, has no timer and is not awaiting input');
      this.#applyDecisions();
    }
    return this;
  }

  /** Sends the first command that the run suggests. */
  sendSuggestedCommand() {
    const [, command, , ...words] = getSuggestedCommands(campaignModel, this.state, 'run')[0]?.split(' ') ?? [];
    if (!command) this.#fail('The run awaits input and suggests no command');
    const task = words.map(parseTaskArgument).find((word) => this.state.tasks[word]);
    const policy = words[0] === '--budget' ? { ...this.state.policy, budget: { usd: Number(words[1]) } } : undefined;
    this.#sendControl({ command, task, policy });
    this.#applyDecisions();
    return this;
  }

  #listRunningSteps = () => Object.values(this.state.inFlight).filter(({ hasError }) => !hasError);

  #fail(message) {
    const recentEvents = this.events.slice(-40).map(({ type, step, key, outcome, control }) => {
      return [type, step?.key, key, outcome?.result, control?.command, control?.task].filter(Boolean).join(' ');
    });
    throw new Error([`${message}, at stage ${this.state.stage}, after:`, ...recentEvents].join('\n  '));
  }

  #addEvent(event) {
    if (this.events.length > MAX_EVENTS) this.#fail('The run exceeded MAX_EVENTS');
    // Like the service, which delivers no rejected control to a run that has ended.
    if (this.state.ended && validateControl(campaignModel, this.state, event.control)) return;
    const stamped = { seq: this.state.seq + 1, at: this.now, ...event };
    this.observe(stamped, this.state);
    this.events.push(roundTripJson(stamped));
    applyEvent(campaignModel, this.state, stamped);
  }

  #applyDecisions() {
    let next = decideNextEvent(campaignModel, this.state, this.now);
    for (; next.event; next = decideNextEvent(campaignModel, this.state, this.now)) this.#addEvent(next.event);
    this.wakeAt = next.wakeAt;
  }

  #advanceIdleRun() {
    this.#applyDecisions();
    if (this.state.isAwaitingInput) this.sendSuggestedCommand();
    else this.now = this.wakeAt ?? this.now;
  }

  #sendControl(fields) {
    const id = `c${this.state.seq}`;
    const commit = fields.command === 'submit' ? `submitted@${id}` : undefined;
    // Older records have replans without it.
    const keepsTasks = fields.command === 'replan' && this.state.seq % 4 !== 0 ? true : undefined;
    this.#addEvent({ type: 'control', control: { id, by: 'test', via: 'cli', ...fields, commit, keepsTasks } });
  }

  #createControl({ command, task, flag, settings }) {
    const namesTask =
      ['retry', 'cancel', 'revert', 'takeover', 'submit'].includes(command) || (flag && command === 'answer');
    return {
      command,
      message: command === 'followup' ? 'A correction' : undefined,
      now: flag,
      task: namesTask ? pickItem([...this.state.active, ...Object.keys(this.state.tasks)], task) : undefined,
      plan: command === 'replan' && flag ? `given${this.state.seq}` : undefined,
      policy: command === 'resume' && settings ? { ...this.state.policy, ...settings } : undefined,
    };
  }

  #finishStep({ step, stopping }, failureIndex) {
    const results = listFailureOutcomes(step, stopping);
    if (failureIndex === undefined) this.#endStep(step, undefined, 0);
    else this.#endStep(step, pickItem(results, failureIndex), Math.floor(failureIndex / (results.length || 1)));
  }

  #endStep(step, result = getSuccessResult(step), variant) {
    this.now += 100;
    const outcome =
      step.kind === 'adopt' ? this.#createOutlinePage(step) : createOutcome(step, result, variant, this.now);
    this.#addEvent({ type: 'step_finished', key: step.key, outcome });
  }

  /** Phases come on the first page and tasks on the second. */
  #createOutlinePage({ plan: name, page }) {
    const { plans, planning, policy, tasks: existingTasks } = this.state;
    const isForGaps = planning?.purpose === 'gaps';
    const draft = pickItem(this.scenario.plans, plans.length).slice(0, isForGaps ? 1 : undefined);
    const prefix = isForGaps ? `G${plans.length}-` : 'T';
    const { phases, tasks } = createOutline(draft, { name, prefix, repos: policy.repos, tasks: existingTasks });
    const outline = page === 0 ? { phases, tasks: [], more: true } : { phases: [], tasks, more: false };
    return { result: 'done', outline };
  }
}
