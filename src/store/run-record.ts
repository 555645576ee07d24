import { readFileSync } from 'node:fs';
import * as z from 'zod';
import type { Control } from '../engine/controls.ts';
import type { RunEvent } from '../engine/events.ts';
import { History, type StepRecord } from '../engine/history.ts';
import type { RunModel } from '../engine/model.ts';
import { Plan, PlanTask } from '../engine/plan.ts';
import { applyEvent, createState } from '../engine/reducers/apply-event.ts';
import { getSchemas, type RecordSchemas } from '../engine/schemas.ts';
import { RECORD_FORMAT, type RunSpec } from '../engine/spec.ts';
import type { RunState } from '../engine/state.ts';
import type { StepReport } from '../engine/step-report.ts';
import type { Task } from '../engine/task.ts';
import { getErrorMessage, InputError } from '../lib/errors.ts';
import { readFileRange } from '../platform/fs/files.ts';
import { readJson, readJsonIfExists } from '../platform/fs/json-file.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { describeAdoptionTask, describeRequestedTask } from './requested-task.ts';
import { type CachedState, cacheState, readCachedState } from './state-cache.ts';

/** For a shorter event log, compiling zod's parsers takes longer than it saves. */
const MIN_COMPILED_BYTES = 100_000;

/** Validating every task of a large plan takes much longer than reading it, so each is validated on access. */
const PlanOutline = z.object({
  phases: z.array(z.object({ tasks: z.custom<{ id: string }[]>(Array.isArray) })),
});

/** A reader of one run's record. Reading needs no service. */
export class RunRecord {
  readonly paths: RunPaths;
  readonly model: RunModel;
  readonly schemas: RecordSchemas;
  /** The byte length of the complete lines read so far. Any remainder is a write in progress or a torn write. */
  protected bytes = 0;
  #state: RunState | undefined;
  #history: History | undefined;
  #spec: RunSpec;
  readonly #plans = new Map<string, Plan>();
  readonly #planTasks = new Map<string, Map<string, unknown>>();

  /** `models` must include the model of the run's kind. */
  constructor(
    paths: RunPaths,
    models: readonly RunModel[],
    cached: CachedState | null | undefined = readCachedState(paths),
  ) {
    this.paths = paths;
    const storedSpec = this.#readSpecFile();
    const model = models.find(({ name }) => name === storedSpec.kind);
    if (!model) throw new InputError(`${paths.spec}: unknown kind ${JSON.stringify(storedSpec.kind)}.`);
    this.model = model;
    this.schemas = getSchemas(model);
    this.#spec = this.#parseSpec(storedSpec);
    this.#state = cached?.state;
    this.#history = cached ? undefined : new History();
    this.bytes = cached?.bytes ?? 0;
    this.refresh();
    // No writer opens a run that has ended, so after an upgrade its readers renew the cache.
    if (cached === undefined && this.#state?.ended) cacheState(paths, { bytes: this.bytes, state: this.#state });
  }

  /** The cache does not hold it, so the first call may have to read every event. */
  get history(): History {
    this.#history ??= this.#readHistory();
    return this.#history;
  }

  /** Equivalent to `history.getTaskSteps`, but decodes only the events that start or finish a step of `task`. */
  readTaskSteps(task: string): StepRecord[] {
    const bytes = readFileRange(this.paths.events, 0, this.bytes);
    const history = new History();
    for (const started of searchLines(bytes, `"${task}"`, '"step_started"')) {
      const event = this.#parse(started.line);
      if (event.type !== 'step_started' || event.seq < (this.state.compacted?.before ?? 0)) continue;
      history.add(event);
      for (const { line } of searchLines(bytes.subarray(started.end), `"${event.step.key}"`, '"step_finished"')) {
        history.add(this.#parse(line));
        if (history.steps.get(event.step.key)?.outcome) break;
      }
    }
    return history.getTaskSteps(task);
  }

  get state(): RunState {
    if (!this.#state) throw new InputError(`${this.paths.events} holds no events.`);
    return this.#state;
  }

  get spec(): RunSpec {
    return this.#spec;
  }

  /** Applies the events appended since the last call, and calls `visit` after each. */
  refresh(visit?: (event: RunEvent) => void): void {
    const appended = readFileRange(this.paths.events, this.bytes);
    const completeLength = getCompleteLinesLength(appended);
    this.bytes += completeLength;
    for (const line of iterateLines(appended.subarray(0, completeLength))) {
      const event = this.#parse(line, (this.#state?.seq ?? 0) + 1);
      this.ingestEvent(event);
      visit?.(event);
    }
  }

  reloadSpec(): void {
    this.#spec = this.#parseSpec(this.#readSpecFile());
  }

  readReport(key: string | undefined): StepReport | undefined {
    return key === undefined ? undefined : readJsonIfExists(this.paths.report(key), this.schemas.report);
  }

  readPlan(key: string): Plan {
    const plan = this.#plans.get(key) ?? readJson(this.paths.plan(key), Plan);
    // The index is rebuilt from `plan`, so that only one copy of the tasks stays in memory.
    if (!this.#plans.has(key)) this.#planTasks.delete(key);
    this.#plans.set(key, plan);
    return plan;
  }

  /** Oldest first. */
  readAdoptedPlans(): Plan[] {
    return this.state.plans.map((key) => this.readPlan(key));
  }

  /** The plan's entry for `task`. A task without one gets its goal from the model, or else is a base merge. */
  getPlanTask(task: Task): PlanTask {
    const { plan, id, title, repo } = task;
    const request = this.findRequest(task);
    const mergeTask = { id, title, repo, ...BASE_MERGE_TASK, supersedes: task.supersedes };
    if (request) return { ...mergeTask, ...describeRequestedTask(this.state, task, request) };
    if (task.adoption) return { ...mergeTask, ...describeAdoptionTask(task.adoption, task.supersedes) };
    const goal = this.model.getTaskGoal?.(this.state, task);
    if (goal !== undefined) return { ...mergeTask, goal, acceptance: [] };
    return (plan && this.#findPlanTask(plan, id)) || mergeTask;
  }

  /** The `followup` or `revert` control that added `task`. */
  findRequest({ requestId }: Task): Control | undefined {
    return requestId ? this.history.controls.find(({ control }) => control.id === requestId)?.control : undefined;
  }

  protected ingestEvent(event: RunEvent): void {
    const before = this.#state?.compacted?.before;
    if (event.type === 'created') this.#state = createState(this.model, event);
    else applyEvent(this.model, this.state, event);
    this.#history?.add(event);
    if (this.state.compacted?.before !== before) this.#history?.compactBefore(this.state.compacted?.before ?? 0);
    // `resume` rewrites the spec before it sends the control.
    if (event.type === 'control' && event.control.policy) this.reloadSpec();
  }

  #readHistory(): History {
    const history = new History();
    const before = this.state.compacted?.before ?? 0;
    let seq = 0;
    for (const line of iterateLines(readFileRange(this.paths.events, 0, this.bytes))) {
      if (++seq >= before || line.includes('"control"')) history.add(this.#parse(line, seq));
    }
    return history;
  }

  /** `expectedSeq` is unknown for the few lines that a search returns. */
  #parse(line: string, expectedSeq?: number): RunEvent {
    const jitless = expectedSeq === undefined || this.bytes < MIN_COMPILED_BYTES;
    try {
      const event = this.schemas.event.parse(JSON.parse(line), { jitless });
      if (expectedSeq !== undefined && event.seq !== expectedSeq) throw new Error(`its seq is ${event.seq}`);
      return event;
    } catch (error) {
      const label = expectedSeq === undefined ? 'an event' : `event ${expectedSeq}`;
      throw new InputError(`${this.paths.events}: ${label} is damaged: ${getErrorMessage(error)}`);
    }
  }

  #readSpecFile(): { kind?: unknown } {
    const value = JSON.parse(readFileSync(this.paths.spec, 'utf8'));
    if (value.format > RECORD_FORMAT)
      throw new InputError(`${this.paths.id} was made by a newer codearmy. Upgrade to open it.`);
    return value;
  }

  #parseSpec(value: unknown): RunSpec {
    // Compiling a parser for one use would cost `status` more than the parsing.
    return this.schemas.spec.parse(value, { jitless: true });
  }

  #findPlanTask(key: string, id: string): PlanTask | undefined {
    let tasks = this.#planTasks.get(key);
    if (!tasks) {
      const { phases } = this.#plans.get(key) ?? readJson(this.paths.plan(key), PlanOutline);
      tasks = new Map(phases.flatMap((phase) => phase.tasks).map((task) => [task.id, task]));
      this.#planTasks.set(key, tasks);
    }
    return tasks.has(id) ? PlanTask.parse(tasks.get(id), { jitless: true }) : undefined;
  }
}

/** Excludes a torn last line, even one that an editor has terminated with a newline. */
function getCompleteLinesLength(lines: Buffer): number {
  const end = lines.lastIndexOf('\n') + 1;
  const start = lines.subarray(0, Math.max(0, end - 1)).lastIndexOf('\n') + 1;
  try {
    JSON.parse(lines.toString('utf8', start, end));
    return end;
  } catch {
    return start;
  }
}

/** Decodes lazily, because a long run's events are too large for one string. */
function* iterateLines(bytes: Buffer): Generator<string> {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(10, start) + 1 || bytes.length;
    const line = bytes.toString('utf8', start, end);
    if (line.trim() !== '') yield line;
  }
}

/** Yields the lines that contain both `text` and `otherText`, and decodes no other line. */
function* searchLines(bytes: Buffer, text: string, otherText: string): Generator<{ line: string; end: number }> {
  for (let index = bytes.indexOf(text), end = 0; index >= 0; index = bytes.indexOf(text, end)) {
    end = bytes.indexOf(10, index) + 1 || bytes.length;
    const line = bytes.subarray(bytes.lastIndexOf(10, index) + 1, end);
    if (line.includes(otherText)) yield { line: line.toString(), end };
  }
}

const BASE_MERGE_TASK: Omit<PlanTask, 'id' | 'title' | 'repo'> = {
  goal: "Other people added commits to the base branch during this run. Combine them with the run's result.",
  acceptance: ["The base's new changes work as their authors meant", 'Everything that this run has landed still works'],
  kind: 'code',
  files: [],
  artifacts: [],
  depends_on: [],
  verify: [],
};
