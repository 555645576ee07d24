import { patch } from '../lib/patch.ts';
import type { Control } from './controls.ts';
import type { RunEvent } from './events.ts';
import { hasJobEnded } from './jobs/job.ts';
import { listStepTaskIds, type Outcome, type Step } from './steps.ts';

export interface StepRecord {
  step: Step;
  seq: number;
  startedAt: number;
  endedAt?: number;
  outcome?: Outcome;
}

/** The run's steps and controls in order, for prompts and reports. `RunState` holds only what decisions need. */
export class History {
  readonly steps = new Map<string, StepRecord>();
  /** Steps that belong to no task: planning, run-level reviews, merging and publishing. */
  readonly runSteps: StepRecord[] = [];
  /** For each ended job, the step that observed its final status. */
  readonly endedJobs: StepRecord[] = [];
  readonly controls: { seq: number; at: number; control: Control }[] = [];
  readonly #byTask = new Map<string, StepRecord[]>();

  readonly #bySlot = new Map<string, StepRecord>();

  /** The last finished agent step in the worktree of `step`. */
  findLastAgentStep(step: Step): StepRecord | undefined {
    return this.#bySlot.get(getWorktreeKey(step));
  }

  /** The steps of task `id`, and the merge steps in which it was a candidate. */
  getTaskSteps(id: string): StepRecord[] {
    return this.#byTask.get(id) ?? [];
  }

  /** Removes finished steps whose `seq` is less than `before`. */
  compactBefore(before: number): void {
    const isKept = ({ seq, outcome }: StepRecord) => seq >= before || !outcome;
    for (const [key, stepRecord] of this.steps) if (!isKept(stepRecord)) this.steps.delete(key);
    for (const list of [this.runSteps, this.endedJobs, ...this.#byTask.values()])
      list.splice(0, list.length, ...list.filter(isKept));
    for (const [id, list] of this.#byTask) if (list.length === 0) this.#byTask.delete(id);
  }

  add(event: RunEvent): void {
    if (event.type === 'control') {
      this.controls.push(event);
    } else if (event.type === 'step_finished') {
      const stepRecord = this.steps.get(event.key);
      if (stepRecord) patch(stepRecord, { endedAt: event.at, outcome: event.outcome });
      if (stepRecord && event.outcome.job && hasJobEnded(event.outcome.job)) this.endedJobs.push(stepRecord);
      if (stepRecord?.step.agent) this.#bySlot.set(getWorktreeKey(stepRecord.step), stepRecord);
    } else if (event.type === 'step_started') {
      const { step } = event;
      const stepRecord = { step, seq: event.seq, startedAt: event.at };
      this.steps.set(step.key, stepRecord);
      if (!step.task) this.runSteps.push(stepRecord);
      for (const id of listStepTaskIds(step)) {
        if (!this.#byTask.get(id)?.push(stepRecord)) this.#byTask.set(id, [stepRecord]);
      }
    }
  }
}

const getWorktreeKey = ({ host = '', slot }: Step): string => `${host}/${slot}`;
