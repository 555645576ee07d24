import * as z from 'zod';
import type { KindFields } from './extensions.ts';
import { Adoption } from './feedback.ts';
import { Inspection } from './inspection.ts';
import { JobRequest, JobStatus, JobStep } from './jobs/schema.ts';
import { AgentSpec } from './spec.ts';
import type { StepKind } from './step-kinds.ts';
import { Usage } from './usage.ts';

/** A change in the merge queue: `commit`, based on `base`. */
const Candidate = z.object({ task: z.string(), base: z.string(), commit: z.string() });

/** A person's work on a task: a commit in the run's clone, and their note for the reviewer. */
const Submission = z.object({ commit: z.string(), message: z.string().optional() });
export type Submission = z.infer<typeof Submission>;

/** One unit of work. It holds all inputs that determine its behaviour, and is persisted before it starts. */
export const BaseStep = z.object({
  /** `<task or "run">.<number>.<kind>`. Running a step is idempotent for each key. */
  key: z.string(),
  /** `createSchemas` restricts it to the step kinds of a model. */
  kind: z.string(),
  task: z.string().optional(),
  repo: z.string(),
  /** The host that runs the step. Unset for the coordinator. */
  host: z.string().optional(),
  /** The worktree index, unique among the running steps of a host. */
  slot: z.number().optional(),
  /** The head of the result in each repository. */
  tips: z.record(z.string(), z.string()),
  /** The base commit and the current head of the task's change. */
  base: z.string().optional(),
  commit: z.string().optional(),
  /** First rebase the change onto the tip, if it applies without conflicts. */
  refresh: z.boolean().optional(),
  agent: z
    .object({
      role: z.string(),
      /** The role whose agent and model make the call, if that is not `role`. */
      modelRole: z.string().optional(),
      /** The index among that role's candidates: 0 is its primary agent, and the rest are fallbacks. */
      choice: z.number(),
      name: AgentSpec.shape.agent,
      provider: z.string(),
      /** Unset for the CLI's own default. */
      model: z.string().optional(),
      attempt: z.number(),
      /** The interrupted session to resume. */
      session: z.string().optional(),
    })
    .optional(),
  /** For `execute`: the work to import, instead of calling an agent. */
  submission: Submission.optional(),
  job: JobStep.optional(),
  /** For `restack`: the task is not stacked. It moves onto the tip so that a conflict shows before a paid call. */
  isProbe: z.boolean().optional(),
  /** For `publish`: only look for a person's commits. */
  checkOnly: z.boolean().optional(),
  /** For `follow`: ignore the base's new commits unless the result has landed there. */
  onlyIfLanded: z.boolean().optional(),
  /** For `sync`: how the run is about to end. */
  ending: z.enum(['completed', 'failed']).optional(),
  candidates: z.array(Candidate).optional(),
  /** For `premerge`: the likely merge. Unlike `candidates`, these tasks go on with their own steps. */
  changes: z.array(Candidate).optional(),
  /** For `restack`: the unlanded changes to apply to the tip, in order, and whether one was reworked or dropped. */
  stack: z.array(Candidate.extend({ version: z.string() })).optional(),
  isUpstreamChanged: z.boolean().optional(),
  /** The plan to review or adopt, and which page of its tasks. */
  plan: z.string().optional(),
  page: z.number().optional(),
});
export type Step = z.infer<typeof BaseStep> & KindFields<'step'> & { kind: StepKind };

export type AgentStep = Step & Required<Pick<Step, 'agent'>>;

export const isAgentStep = (step: Step): step is AgentStep => step.agent !== undefined;

/** The task that `step` works on, or the tasks that it merges. */
export const listStepTaskIds = ({ task, candidates = [] }: Step): string[] =>
  task ? [task] : candidates.map((candidate) => candidate.task);

/** The fields of a planned task that scheduling needs. */
const TaskOutline = z.object({
  id: z.string(),
  phase: z.string(),
  title: z.string(),
  repo: z.string(),
  kind: z.enum(['code', 'research', 'base']),
  needs: z.array(z.string()),
  /** The fixed leading part of each `files` glob. */
  scopes: z.array(z.string()),
  minutes: z.number().optional(),
  hasOwnChecks: z.boolean(),
  /** The `role` of the plan's task. */
  modelRole: z.string().optional(),
  /** In a replan: the run has a task that differs from this one at most in its dependencies, estimate and role. */
  isUnchanged: z.boolean().optional(),
  /** That task has gained no dependency either, so nothing in the plan answers a question that blocks it. */
  keepsQuestion: z.boolean().optional(),
});
export type TaskOutline = z.infer<typeof TaskOutline>;

/** The compact result of a step. The details are in its `StepReport`. */
export const BaseOutcome = z.object({
  result: z.enum([
    'done',
    'failed',
    'unchanged',
    'blocked',
    'waiting',
    'questions',
    'approve',
    'rework',
    'reject',
    'needs_human',
    // Interruptions: the step is retried under a new key.
    'stopped',
    'lost',
    'timeout',
    'limited',
    'refused',
    'model_rejected',
  ] as const),
  /** The elapsed time, excluding system suspend. */
  ms: z.number().optional(),
  note: z.string().optional(),
  /** A panel member's score. */
  score: z.number().optional(),
  /** The optional commands that failed on the base, and whether every check is among them. */
  skipped: z
    .object({ failures: z.array(z.object({ command: z.string(), note: z.string() })), includesAllChecks: z.boolean() })
    .optional(),
  /** A landed task changed a project whose check is skipped or omitted. */
  hasUncheckedChanges: z.boolean().optional(),
  /** The baseline failed because a program is not on PATH. */
  lacksProgram: z.boolean().optional(),
  /** Commands that failed and then passed on the same tree. */
  flakyChecks: z.array(z.string()).optional(),
  /** One of them failed while other checks ran. */
  hasCheckContention: z.boolean().optional(),
  usage: Usage.optional(),
  /** The agent failed with an error that appears to come from its provider, not from the task. */
  isProviderError: z.boolean().optional(),
  /** The call is `limited` because another call refreshed the same login at the same time. */
  isLoginConflict: z.boolean().optional(),
  /** Warnings of the agent's CLI that the run had not recorded. */
  warnings: z.array(z.string()).optional(),
  /** The tools that the agent was denied, and the MCP servers that failed to start. */
  toolErrors: z.array(z.string()).optional(),
  session: z.string().optional(),
  /** The head of the task's change, or the new head of the base. */
  commit: z.string().optional(),
  base: z.string().optional(),
  /** For `follow`: the commit to merge in place of `commit`, whose history has a squashed result. */
  graft: z.string().optional(),
  /** For `publish`: what a person changed on the branch. Nothing was published. */
  adoption: Adoption.optional(),
  /** `commit` changes no file. */
  isEmpty: z.boolean().optional(),
  /** For a submission: `base` holds unlanded work of other tasks. */
  isStacked: z.boolean().optional(),
  /** The inspection of `commit`. Unset if it found nothing. */
  inspection: Inspection.optional(),
  /** The tasks whose `verify` commands a requested task makes obsolete. */
  supersedes: z.array(z.string()).optional(),
  /** Refs that hold edits inside submodules. */
  submoduleEdits: z.array(z.string()).optional(),
  /** When a wait or a usage limit ends, in epoch milliseconds. */
  until: z.number().optional(),
  /** The job that an agent requests, and the status that a `job` step observed. */
  order: JobRequest.optional(),
  job: JobStatus.optional(),
  /** `resolvedPaths` are manifests and lock files whose conflict was resolved without an agent. */
  landed: z
    .array(z.object({ task: z.string(), commit: z.string(), resolvedPaths: z.array(z.string()).optional() }))
    .optional(),
  /** Rejected candidates, each rebased onto its new base. */
  returned: z
    .array(
      Candidate.extend({
        why: z.enum(['conflict', 'checks']),
        note: z.string(),
        paths: z.array(z.string()).optional(),
      }),
    )
    .optional(),
  /** Changes that conflict in `paths`, and wait for another task to resolve its own conflict there. */
  deferred: z.array(z.object({ task: z.string(), paths: z.array(z.string()) })).optional(),
  outline: z
    .object({
      phases: z.array(z.object({ id: z.string(), title: z.string() })),
      tasks: z.array(TaskOutline),
      more: z.boolean(),
    })
    .optional(),
});
export type Outcome = z.infer<typeof BaseOutcome> & KindFields<'outcome'>;
