import type { Adoption } from './feedback.ts';
import type { Host } from './hosts/host.ts';
import type { TaskFinding } from './inspection.ts';
import type { Job } from './jobs/types.ts';
import type { Policy } from './policy.ts';
import type { Step } from './steps.ts';
import type { Reason, StepOwner, Task } from './task.ts';
import type { Tokens } from './usage.ts';

export type BlockingReason = Reason<
  | 'red_base'
  | 'measure'
  | 'questions'
  | 'plan_review'
  | 'no_plan'
  | 'approval'
  | 'rounds'
  | 'no_verdict'
  | 'agent'
  | 'trouble'
  | 'sync'
>;

export interface Phase {
  id: string;
  title: string;
  plan: string;
  tasks: string[];
  finished: boolean;
  /** The `seq` of the event that started it, in a run that compacts old phases. */
  seq?: number;
}

export interface Repo {
  /** The newest base commit that the result contains, and the head of the result. */
  base: string;
  tip: string;
  /** The tip when the run last completed. */
  completedTip?: string;
  baseChecked: boolean;
  /** The checks failed on the base, and nothing has landed since. */
  hasFailingChecks?: boolean;
  /** The optional commands that failed on the base. */
  skippedCommands?: string[];
  areAllChecksSkipped?: boolean;
  /** A landed task changed a project whose check is skipped or omitted. */
  hasUncheckedChanges?: boolean;
  /** The last baseline step failed because a program is not on PATH. */
  lacksProgram?: boolean;
  /** A task with checks of its own has landed here. */
  hasTaskChecks?: boolean;
  /** Its tip, its checks or another repository's result changed after the last check of a clean checkout. */
  needsRecheck?: boolean;
  /** A change has been returned for a conflict here. */
  hasHadConflict?: boolean;
  needsBaseUpdate: boolean;
  /** That update is skipped unless the result has landed on the base. */
  updatesOnlyIfLanded?: boolean;
  /** A person may have changed the result branch since it was last read. */
  needsBranchCheck?: boolean;
  /** A person's commits that wait for a task to merge them. */
  adoptions?: Adoption[];
  /** The last head of the branch that was queued for adoption, and the last that was merged but not yet published. */
  offeredHead?: string;
  adoptedHead?: string;
  published?: string;
  publishAfter: number;
  /** Why the branch cannot be updated, such as that it is checked out. */
  publishError?: { note: string; attemptCount: number };
}

export interface RunningStep {
  step: Step;
  startedAt: number;
  /** `state.activeDurationMs` when the step started. */
  activeDurationMs: number;
  stopping?: boolean;
  /** A control has moved its task on. Its edits and usage are recorded, but its result is ignored. */
  isSuperseded?: boolean;
  hasError?: boolean;
}

export interface UsageTotals {
  usd: number;
  tokens: number;
  calls: number;
  /** Calls whose cost is unknown. */
  unpriced: number;
}

/** The stages that the engine acts on, as keys. A kind of run adds its own by declaration merging. */
export interface Stages {
  baseline: true;
  tasks: true;
  follow: true;
  finish: true;
}

export interface RunState extends StepOwner {
  seq: number;
  createdAt: number;
  updatedAt: number;
  policy: Policy;
  stage: keyof Stages;
  /** The model has a plan to make or to get approved, so the run's status is `planning`. */
  isPlanning?: boolean;
  /** The plans adopted so far, oldest first. */
  plans: string[];
  /** The run had completed, and was reopened for a change that needs no plan. */
  isUpdating?: boolean;
  /** That update was aborted, and the run is returning to `completed`. */
  abortingUpdate?: { note?: string };
  /** In a reopened run: the last published result, and a newer one that is verified but not yet published. */
  restorePoint?: RestorePoint;
  nextRestorePoint?: RestorePoint;
  phases: Phase[];
  tasks: Record<string, Task>;
  /** The current phase's unstarted tasks, most urgent first; and started, unfinished ones, oldest first. */
  backlog: string[];
  active: string[];
  /** The tasks of follow-ups, reverts and adopted commits, and those that wait for the run's first phase. */
  requestedTaskIds?: string[];
  deferredTasks?: Task[];
  repos: Record<string, Repo>;
  inFlight: Record<string, RunningStep>;
  /** The unfinished jobs, the number of jobs created, and their total running time. */
  jobs?: Record<string, Job>;
  jobCount?: number;
  jobMs?: number;
  /** Jobs that an abort could not cancel because their resource was unreachable. */
  orphanedJobs?: string[];
  /** The remote hosts that have responded to a join request. */
  hosts?: Host[];
  /** Providers that are at a usage limit or down. */
  outages: Record<string, { until: number; count: number; note?: string }>;
  /** The model checks every result with commands of its own, besides the repositories' checks. */
  hasModelChecks?: boolean;
  /** Built-in default models that a provider rejected. */
  rejectedModels: string[];
  /** Commands that failed and then passed on the same tree. */
  flakyChecks?: string[];
  /** The step whose checks failed concurrently with others and passed alone. Checks have been serialized since. */
  checksSerializedBy?: string;
  /** The likely merges that have been checked, or are being checked, on the current tips. */
  earlyChecks?: EarlyCheck[];
  /** The calls that stacking has wasted, and the event after which no more tasks are stacked. */
  stackWaste?: { callCount: number; level: number; stoppedAtSeq?: number };
  agentWarnings?: AgentWarning[];
  /** The latest distinct `toolErrors` of outcomes, oldest first. */
  toolErrors?: { task?: string; step: string; text: string }[];
  /** Some task may have a `deferredFailure`. */
  hasDeferredFailures?: boolean;
  /** The tasks whose deferred failures were applied by event `seq`. */
  lastAppliedFailures?: { seq: number; taskIds: string[] };
  spend: UsageTotals;
  unpricedUsage?: UnpricedUsage[];
  /** Accumulated here, because a long run compacts its history. */
  spendByRole?: (UsageTotals & { role: string })[];
  /** Milliseconds during which some step was running. */
  activeDurationMs: number;
  controls: string[];
  paused?: { note?: string };
  aborting?: { note?: string };
  hold?: BlockingReason;
  /** What compaction has removed: the steps before event `before`, and this many tasks of each outcome. */
  compacted?: Record<'before' | 'done' | 'failed' | 'cancelled' | 'merges', number>;
  /** The inspection's findings in landed tasks that the state no longer holds. */
  compactedFindings?: TaskFinding[];
  cleanedUp: boolean;
  /** Only the final sync remains. The forge must reflect all events up to `seq`. */
  finalSync?: { ending: RunResult; seq: number; isDone?: boolean; error?: string };
  isAwaitingInput: boolean;
  /** Why it ends as `failed`. */
  failure?: string;
  ended?: RunResult;
}

export interface EarlyCheck {
  /** The key of its `premerge` step. */
  key: string;
  repo: string;
  /** The tips of all repositories, on which `changes` are merged. */
  tips: string;
  changes: { task: string; commit: string }[];
  /** Unset while the step runs. */
  hasPassed?: boolean;
}

/** A verified result, and the tasks that have landed since. */
export interface RestorePoint {
  stage: keyof Stages;
  repos: Record<string, Repo>;
  landedTaskIds: string[];
}

export type RunResult = 'completed' | 'failed' | 'aborted';

/** The tokens that one of a role's agents has used on a model that has no price. */
export interface UnpricedUsage {
  role: string;
  provider: string;
  configuredModel?: string;
  /** The model that answered. */
  model?: string;
  tokens: Tokens;
  /** How many calls it contributes to `spend.unpriced`. */
  callCount: number;
}

interface AgentWarning {
  agent: string;
  text: string;
  /** The key of the first step that reported it. */
  step: string;
}
