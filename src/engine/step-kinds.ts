import type { KindStepKinds, StepKindNames } from './extensions.ts';
import { FORGE_NAMES } from './forges.ts';

/** The step kinds that every kind of run may use. A kind declares its own in `SchemaExtensions.stepKinds`. */
export const BASE_STEP_KINDS = {
  baseline: { activity: 'checkBaseline', label: 'baseline checks' },
  recheck: { activity: 'runFinalChecks', label: 'final checks' },
  execute: { activity: 'executeTask', label: 'execute' },
  debug: { activity: 'debugTask', label: 'debug' },
  check: { activity: 'runChecks', label: 'check' },
  review: { activity: 'reviewTask', label: 'review' },
  poll: { activity: 'pollCondition', label: 'poll' },
  restack: { activity: 'restackTask', label: 'restack' },
  premerge: { activity: 'checkLikelyMerge', label: 'early merge check' },
  merge: { activity: 'mergeChanges', label: 'merge' },
  follow: { activity: 'fetchBase', label: 'base fetch' },
  publish: { activity: 'publishBranch', label: 'result branch update' },
  job: { activity: 'manageJob', label: 'job' },
  sync: { activity: 'syncForge', label: `${FORGE_NAMES} update` },
  clean_up: { activity: 'cleanUpWorktrees', label: 'cleanup' },
} as const satisfies Record<string, StepKindNames>;

type StepKindTable = typeof BASE_STEP_KINDS | KindStepKinds;
type Keys<Table> = Table extends unknown ? keyof Table : never;
type Values<Table> = Table extends unknown ? Table[keyof Table] : never;

export type StepKind = Keys<StepKindTable>;
export type StepActivityName = Values<StepKindTable>['activity'];
