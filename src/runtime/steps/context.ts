import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { JobStep } from '../../engine/jobs/schema.ts';
import type { Role } from '../../engine/roles.ts';
import { omitSkippedCommands } from '../../engine/selectors.ts';
import type { RunSpec } from '../../engine/spec.ts';
import type { StepKind } from '../../engine/step-kinds.ts';
import type { StepReport } from '../../engine/step-report.ts';
import type { Outcome, Step } from '../../engine/steps.ts';
import type { Task } from '../../engine/task.ts';
import type { Clone } from '../../platform/git/types.ts';
import { isDiskFull } from '../../platform/home/disk.ts';
import { findPrivacyDenial } from '../../platform/home/protected-directory.ts';
import { getGitTag, getProcessTag, TAG_VARIABLE } from '../../platform/process/kill.ts';
import { maskSecrets, readFileExcerpt } from '../../platform/process/output.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getProcessFiles, getStopFile } from '../../platform/process/step-files.ts';
import {
  type ProcessResult,
  type SupervisionRequest,
  superviseProcess,
  wasStarted,
} from '../../platform/process/supervisor.ts';
import { isSandboxFailure } from '../../platform/sandbox/index.ts';
import { getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets, type Secrets } from '../../store/secrets.ts';
import type { AgentSemaphore } from './agent-semaphore.ts';
import { trackProcess } from './contention.ts';

export type StepHandler = (context: StepContext) => Promise<StepReport>;

export type StepHandlers = Partial<Record<StepKind, StepHandler>>;

/** What a kind of run adds to the shared steps. */
export interface KindSteps {
  /** Handlers for kind-specific steps, and overrides of shared ones. */
  handlers: StepHandlers;
  /** Roles that work on no task, and so never run on another host. */
  coordinatorRoles?: Role[];
  /** The steps whose agents only read the source, so that their worktree needs no setup. */
  stepsWithoutSetup?: Step['kind'][];
  /** More environment variables for each process that works on `task`. */
  getTaskVariables?(record: RunRecord, task: Task): Env | undefined;
  /** The shell command of a job that the kind requests, rather than an agent. */
  buildJobCommand?(record: RunRecord, job: JobStep): string;
  /** Additional check commands. The inspection reports changes to the scripts that they run. */
  listCheckCommands?(spec: RunSpec): string[];
  /** Whether it pushes to a remote, where CI may run. */
  pushesToRemote?(spec: RunSpec): boolean;
}

/** Ends a step with an interrupted `outcome`, such as `stopped` or `limited`. The step is retried under a new key. */
export class StepInterruption extends Error {
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(outcome.result);
    this.outcome = outcome;
  }
}

/** The inputs and services of one step. */
export class StepContext {
  readonly record: RunRecord;
  readonly kindSteps: KindSteps;
  readonly step: Step;
  readonly agentSemaphore: AgentSemaphore;
  readonly secrets: Secrets;
  /** The environment of the shell that started the run. */
  readonly env: Env;
  readonly dir: string;
  readonly tag: string;
  /** Merged into the outcome however the step ends, so that usage and saved commits are always recorded. */
  readonly outcomeFields: Omit<Outcome, 'result'> = {};
  model: string | undefined;

  constructor(record: RunRecord, kindSteps: KindSteps, step: Step, agentSemaphore: AgentSemaphore) {
    this.record = record;
    this.kindSteps = kindSteps;
    this.step = step;
    this.agentSemaphore = agentSemaphore;
    this.secrets = loadSecrets(record.paths);
    if (!this.secrets.shellEnv) throw new Error("The run's environment is gone. Give it yours with: resume --env");
    this.env = this.secrets.shellEnv;
    this.dir = record.paths.step(step.key);
    this.tag = getProcessTag(record.paths, step.key);
  }

  get tip(): string {
    return this.step.tips[this.step.repo] ?? '';
  }

  /** The base of the task's change when the step started. */
  get base(): string {
    return this.step.base ?? this.tip;
  }

  /** The head of the task's change when the step started, or `base` if it had no commit. */
  get commit(): string {
    return this.step.commit ?? this.base;
  }

  /** The date of the step's commits, so that a retry produces the same hashes. */
  get startedAt(): number {
    return this.record.history.steps.get(this.step.key)?.startedAt ?? 0;
  }

  /** If true, the step may read its processes' output but must not start another. */
  get isStopped(): boolean {
    return existsSync(getStopFile(this.dir)) || !existsSync(this.record.paths.events);
  }

  getClone(repo = this.step.repo): Clone {
    const env = { ...this.env, [TAG_VARIABLE]: getGitTag(this.record.paths, this.step.key) };
    const clone = getRunClone(this.record, repo, env);
    return { ...clone, repo: omitSkippedCommands(this.record.state, clone.repo) };
  }

  getWorktree(repo = this.step.repo): string {
    return this.record.paths.worktree(this.step.slot ?? 0, repo);
  }

  /** Runs one of the step's processes, at most once under each name. */
  async runProcess(
    name: string,
    process: Pick<SupervisionRequest, 'limits' | 'launch'>,
  ): Promise<ProcessResult & { stdout: string; stderr: string }> {
    const directory = join(this.dir, name);
    const files = getProcessFiles(directory);
    if (this.isStopped && !wasStarted(directory)) throw new StepInterruption({ result: 'stopped' });
    const denial = findPrivacyDenial(this.getClone().repo.source);
    if (denial && !wasStarted(directory)) throw new StepInterruption({ result: 'refused', note: denial });
    const processResult = await trackProcess(
      this.getClone().repo.source,
      superviseProcess({ dir: directory, tag: this.tag, ...process }),
    );
    this.outcomeFields.ms = Math.round((this.outcomeFields.ms ?? 0) + processResult.ms);
    await Promise.all([files.stdout, files.stderr].map((file) => maskSecrets(file, this.secrets.values)));

    // A full disk or a sandbox failure does not count as a failure of the command.
    if (processResult.exit && isDiskFull(this.record.paths.home))
      return { ...files, ms: processResult.ms, exit: null, terminationReason: 'lost' };
    const errorOutput = processResult.exit ? await readFileExcerpt(files.stderr, 1000) : '';
    if (isSandboxFailure(processResult.exit, errorOutput)) {
      throw new StepInterruption({ result: 'refused', note: `The sandbox could not start: ${errorOutput.trim()}` });
    }
    return { ...files, ...processResult };
  }
}
