// The signals and queries of a run's workflow. Only the service can send a signal, because the payload must be signed.
import { defineQuery, defineSignal, type SignalDefinition } from '@temporalio/workflow';
import type { Control } from '../engine/controls.ts';
import type { Host } from '../engine/hosts/host.ts';
import { UPDATE_HOST_SIGNAL } from '../engine/protocol.ts';
import type { RunStatus, TaskStatus } from '../engine/status.ts';

/** One signal for each control, named after its command. A control applies once, however often it is sent. */
export const controlSignals: { [Command in Control['command']]: SignalDefinition<[Control], Command> } = {
  /** Starts no more steps. With `now`, also stops the running agents. */
  pause: defineSignal('pause'),
  /** Continues a paused or held run, with a new `policy` if one is given. */
  resume: defineSignal('resume'),
  /** Stops the running steps and ends the run. */
  abort: defineSignal('abort'),
  /** Merges the base's new commits into the result. */
  update: defineSignal('update'),
  /** Adds `message` to the prompts of later steps. */
  steer: defineSignal('steer'),
  /** Answers a question of the planner, or of the agent of `task`. */
  answer: defineSignal('answer'),
  /** Restarts the blocked `task`. */
  retry: defineSignal('retry'),
  /** Cancels `task` and its dependents. */
  cancel: defineSignal('cancel'),
  /** Has the run wait for its forge at the end, and continues a run that only the forge has stopped. */
  pr: defineSignal('pr'),
  /** Approves the plan, or the inspection findings of `task`. */
  approve: defineSignal('approve'),
  /** Replaces the rest of a campaign's plan. */
  replan: defineSignal('replan'),
  /** Stops the agent of `task`, and blocks the task while a person works on it. */
  takeover: defineSignal('takeover'),
  /** Makes `commit` the change of `task`. */
  submit: defineSignal('submit'),
  /** Accepts a trial. */
  accept: defineSignal('accept'),
  /** Adds `contribution` to a run of trials. */
  contribute: defineSignal('contribute'),
  /** Adds a task that acts on `message` and `feedback`. */
  followup: defineSignal('followup'),
  /** Adds a task that undoes the landed `task`. */
  revert: defineSignal('revert'),
};

/** Polls the job with this id now. Losing the signal only delays the poll. */
export const pollJobSignal = defineSignal<[jobId: string]>('pollJob');

/** Records that another host has joined the run, or that its capacity has changed. */
export const updateHostSignal = defineSignal<[Host]>(UPDATE_HOST_SIGNAL);

/** The codec does not encrypt a result whose first key is `isPublic`, so it may hold only ids, codes and numbers. */
interface PublicResult {
  isPublic: true;
}

export interface StatusResult extends PublicResult {
  status: RunStatus;
  /** The code of the reason why the run is held. */
  hold?: string;
  taskCounts: Record<'total' | 'done' | 'blocked' | 'failed' | 'cancelled', number>;
  /** Null if no call has a known cost. */
  costUsd: number | null;
  /** The keys of the steps in flight. */
  runningSteps: string[];
}

export interface TasksResult extends PublicResult {
  /** `reason` is a code. A batch lists only its recent rounds. */
  tasks: { id: string; phase: string; status: TaskStatus; reason?: string }[];
}

export const getStatusQuery = defineQuery<StatusResult>('getStatus');
export const getTasksQuery = defineQuery<TasksResult>('getTasks');
