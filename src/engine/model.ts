import type { Control } from './controls.ts';
import type { Clock } from './decide/clock.ts';
import type { CreatedEvent, NewEvent } from './events.ts';
import type { Language } from './explain-messages.ts';
import type { SchemaExtensions, StepKindNames } from './extensions.ts';
import type { JobStatus } from './jobs/schema.ts';
import type { Job } from './jobs/types.ts';
import type { Kind } from './spec.ts';
import type { RunState } from './state.ts';
import { BASE_STEP_KINDS, type StepKind } from './step-kinds.ts';
import type { Outcome, Step } from './steps.ts';
import type { DeferredFailure, Task } from './task.ts';

export type ControlReducers = Partial<Record<Control['command'], (state: RunState, control: Control) => void>>;

/** A control that may not have been sent yet. */
export type ControlRequest = Omit<Control, 'id' | 'by' | 'via'> & Partial<Pick<Control, 'via'>>;

type AdditionalVerdict = 'concern' | 'blocking';

/**
 * The pure, workflow-safe part of a kind of run. The engine handles slots, interruptions, usage limits, the merge
 * queue, approval of findings, publishing, budgets, pausing and aborting. Members that start with `get`, `is`,
 * `validate` or `describe` only read `state`. The others mutate it.
 */
export interface RunModel {
  name: Kind;
  schemas: SchemaExtensions;
  initializeState(state: RunState, created: CreatedEvent): void;
  /** Not called while the run is paused, held or aborting. */
  getNextEvent(state: RunState, clock: Clock): NewEvent | undefined;
  /** A step that an aborted run performs before it cleans up. */
  getAbortStep?(state: RunState): Step | undefined;
  /** These two are not called for an interrupted step, which the engine retries. */
  applyTaskStepResult(state: RunState, task: Task, step: Step, outcome: Outcome): void;
  applyRunStepResult(state: RunState, step: Step, outcome: Outcome): void;
  /** Called after the engine has applied the result of a `merge`, `follow` or `publish` step. */
  applyRepositoryStepResult?(state: RunState, step: Step, outcome: Outcome): void;
  /** Called when a required job ends. Unless this returns true, the job's task returns to its executor. */
  applyJobResult?(state: RunState, job: Job, end: JobStatus): boolean;
  /** Replaces the engine's deferral of a suspected provider error. Returns false to apply it as a task failure. */
  applyProviderError?(state: RunState, task: Task, failure: DeferredFailure): boolean;
  finishPhase?(state: RunState, phaseId: string): void;
  /** Called after every event, for transitions that need no step. */
  advanceState(state: RunState): void;
  /** Adds commands to the engine's `CONTROL_REDUCERS`, or overrides them. */
  controls: ControlReducers;
  /** Returns why `control` is rejected, or undefined. `defaultError` is the engine's result. */
  validateControl?(state: RunState, control: ControlRequest, defaultError: string | undefined): string | undefined;
  /** Returns the effect of `control` for its sender, or undefined for the engine's description. */
  describeControl?(state: RunState, control: ControlRequest, language: Language): string | undefined;
  /** The goal of a task that no stored plan describes. */
  getTaskGoal?(state: RunState, task: Task): string | undefined;
  /** Commands are written without `codearmy` and the run id. `defaults` is the engine's list. */
  getSuggestedCommands?(state: RunState, defaults: string[]): string[];
  /** Whether the unlanded work of `task` is on a branch that the user has. */
  isWorkPublished?(state: RunState, task: Task): boolean;
  /** If false, a person's commits on the result branch are not merged yet, and the branch is not updated meanwhile. */
  canAdoptCommits?(state: RunState): boolean;
  /** The kind stores and pushes no commit of the result, so a person's amended branch may replace its history. */
  allowsHistoryRewrite?: boolean;
  /** Verdicts that the kind's reports distinguish, although `outcome.result` does not. */
  additionalVerdicts?: {
    names: AdditionalVerdict[];
    find(outcome: Outcome): AdditionalVerdict | 'approve' | undefined;
  };
  /** Once the run has ended, its forge threads and chats are polled only while `isAwaitingAccept`. */
  stopsPollingWhenEnded?: boolean;
  /** Whether a result still waits for `accept`, so that chats stay connected after the run has ended. */
  isAwaitingAccept?(state: RunState): boolean;
}

/** Throws if neither the engine nor `model` declares `kind`. */
export function getStepKindNames(model: RunModel, kind: StepKind): StepKindNames {
  const baseStepKinds: Record<string, StepKindNames> = BASE_STEP_KINDS;
  const names = model.schemas.stepKinds?.[kind] ?? baseStepKinds[kind];
  if (!names) throw new Error(`The ${model.name} model does not declare the step kind "${kind}"`);
  return names;
}
