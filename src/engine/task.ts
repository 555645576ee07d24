import type { Adoption } from './feedback.ts';
import type { Approver, Inspection } from './inspection.ts';
import type { Role } from './roles.ts';
import type { AgentStep, Outcome, Submission, TaskOutline } from './steps.ts';

/** Why a task or a run is blocked. `step` is the key of the step whose report has the details. */
export interface Reason<Code extends string> {
  code: Code;
  note?: string;
  step?: string;
}

export type TaskReason = Reason<
  | 'question'
  | 'failures'
  | 'reworks'
  | 'merges'
  | 'no_verdict'
  | 'approval'
  | 'takeover'
  | 'waits'
  | 'condition'
  | 'cancelled'
  | 'dependency'
  | 'replanned'
  | 'graveyard'
  | 'sits_out'
  | 'not_passed'
  | 'stalled'
  | 'verdict'
  | 'skipped'
>;

/** The fields shared by a task and by the run's own sequence of steps. */
export interface StepOwner {
  /** The number of steps started, from which their keys are numbered. */
  stepCount: number;
  /** The number of counted agent calls, by role. The debugger counts as the executor. */
  attempts: Partial<Record<Role, number>>;
  /** Consecutive attempts that gave no usable result, and consecutive attempts whose process was lost. */
  invalidResultCount: number;
  processLossCount: number;
  running?: string;
  retryCause?: RetryCause;
  /** An interrupted agent keeps its worktree, because its session refers to that path. */
  interrupted?: { host?: string; slot: number; role: Role; provider: string; session?: string };
}

/** One panel member's verdict. `step` is the key whose report has the findings. */
export interface ReviewResult {
  role: Role;
  result: 'approve' | 'rework' | 'reject';
  score?: number;
  step: string;
}

export interface DeferredFailure {
  step: AgentStep;
  outcome: Outcome;
  signature: string;
  endedAt: number;
  /** `task.next` when the step ended. */
  next: Task['next'];
}

export interface Task extends TaskOutline, StepOwner {
  /** The stored plan that describes the task. Unset for a merge, and for a task with a `requestId`. */
  plan?: string;
  /** The id of the `followup` or `revert` control that added the task. That control describes it. */
  requestId?: string;
  /** The landed task that it undoes. */
  reverts?: string;
  /** For a task without a plan: the tasks whose `verify` no longer applies once it has landed. */
  supersedes?: string[];
  /** It is done and changed no file, so `commit` is not its own. */
  landedNothing?: boolean;
  /** At `rank` the task waits until the model has compared it with the competing tasks. */
  next:
    | 'execute'
    | 'debug'
    | 'check'
    | 'review'
    | 'wait'
    | 'rank'
    | 'merge'
    | 'done'
    | 'blocked'
    | 'failed'
    | 'cancelled';
  /** The role of the next `execute` or `review` step, if not the executor or the reviewer. */
  role?: Role;
  /** The roles that have not yet reviewed the task, and the votes so far. */
  panel?: { waiting: Role[]; votes: ReviewResult[] };
  failureCount: number;
  reworkCount: number;
  mergeRejectionCount: number;
  waitCount: number;
  triaged: boolean;
  base?: string;
  /** The head of the task's change. Once the task is done, its commit on the result branch. */
  commit?: string;
  /** The last commit, if it changed no file. Not a boolean, because a model may restore an earlier `commit`. */
  emptyCommit?: string;
  /** What the inspection found in its change, and who approved each finding, by digest. */
  inspection?: Inspection;
  approvals?: Record<string, Approver>;
  /** Refs that hold what it edited inside submodules, which `commit` cannot. */
  submoduleEdits?: string[];
  /** The base's head, which a `base` task keeps as a second parent. */
  merges?: string;
  /** That head is a remote's, not the base's. */
  isRemote?: boolean;
  /** That head holds a person's changes to the result branch. */
  adoption?: Adoption;
  /** The original commit lands, not a copy, because its branch may also be merged elsewhere. */
  landsAsIs?: boolean;
  /** The commit that contains an unresolved conflict, if the merge queue rejected the task for one. */
  conflicted?: string;
  /** The paths of that conflict, and those in which the task waits for another task's resolution to land. */
  conflictPaths?: string[];
  awaitedPaths?: string[];
  /** Its next step is a review or a rework, before which its change may be tried on the tip. */
  isProbeDue?: boolean;
  /**
   * `pollCount` is set if a condition is awaited, and `job` if a job is; otherwise the task waits until `at`. `note` is
   * from the last poll.
   */
  wait?: { at: number; pollCount?: number; job?: string; note?: string };
  /** A failure that may be the provider's. While it is set, the task starts no step. */
  deferredFailure?: DeferredFailure;
  /** The last such failure that was resolved. */
  providerError?: { signature: string; isCausedByTask?: boolean };
  /** A person's work that no step has imported yet, and the commit that they submitted last. */
  submission?: Submission;
  submittedCommit?: string;
  /**
   * Set from its start on unlanded dependencies until it has moved onto the tip. `entries` are the changes that `base`
   * holds. `hasConflict` means that it could not move onto their newer versions, and so waits until they have landed.
   */
  stack?: { entries: { task: string; version: string }[]; hasConflict?: boolean };
  /** Its next check follows a move onto a reworked dependency, so a failure counts as a wasted call. */
  isRecheckingStack?: boolean;
  /** The phase that has its directory in the record, if a replan moved it after it had started. */
  directoryPhase?: string;
  lastSlot?: number;
  lastHost?: string;
  /** The user retried the task, possibly after fixing the base, so its change is rebased first. */
  refresh?: boolean;
  reason?: TaskReason;
}

/** Why a task's change, or the run's plan, has to be revised. It is only displayed: no decision depends on it. */
export type RetryCause = 'failed_attempt' | 'failed_checks' | 'rework' | 'merge_conflict' | 'failed_merge_checks';
