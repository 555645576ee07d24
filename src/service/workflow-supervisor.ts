import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunRecordWriter } from '../activities/run-writer.ts';
import type { Control } from '../engine/controls.ts';
import { cancelAndCleanUpAllJobs } from '../integrations/jobs/slurm/cancel.ts';
import { getRunPaths, type HomePaths } from '../platform/home/paths.ts';
import { getProcessTag, killTaggedProcesses } from '../platform/process/kill.ts';
import { createErrorHandler, getLogger } from '../platform/process/logger.ts';
import type { Temporal } from '../platform/temporal/open.ts';
import { Workflows } from '../platform/temporal/workflows.ts';
import { hasEnded, isRecordMissing, listDeletedRuns, listRuns } from '../store/find.ts';
import { enqueueInboxMessage } from '../store/inbox.ts';
import { readInboxMessages } from '../store/pending-controls.ts';
import { deleteShellEnv, loadSecrets, removeRetiredShellEnv } from '../store/secrets.ts';
import { controlSignals, pollJobSignal } from '../workflows/messages.ts';

const HEALTH_CHECK_INTERVAL_MS = 30_000;

/** Ensures that each unfinished run has one workflow, started from its record by this build. */
export class WorkflowSupervisor {
  readonly #home: HomePaths;
  readonly #workflows: Workflows;
  readonly #writers = new Map<string, RunRecordWriter>();
  #checkedAt = Date.now();
  readonly #supervisedRunIds = new Set<string>();
  /** Runs whose workflow the server would not start. */
  readonly #pendingRunIds = new Set<string>();

  constructor(home: HomePaths, temporal: Temporal) {
    this.#home = home;
    this.#workflows = new Workflows(home, temporal);
  }

  getRecordWriter(id: string): RunRecordWriter {
    if (this.#writers.get(id)?.isStale) this.#closeWriter(id);
    const writer = this.#writers.get(id) ?? new RunRecordWriter(getRunPaths(this.#home, id));
    this.#writers.set(id, writer);
    return writer;
  }

  listActiveRuns(): RunRecordWriter[] {
    return [...this.#supervisedRunIds].flatMap((id) => this.#writers.get(id) ?? []);
  }

  /**
   * The only recovery path, after a crash, an upgrade or a lost database. A new workflow continues immediately, whereas
   * the old one would first wait for its tasks and heartbeats to time out.
   */
  async replaceAll(): Promise<void> {
    const unfinishedIds: string[] = [];
    for (const paths of listRuns(this.#home).map((id) => getRunPaths(this.#home, id))) {
      if (!hasEnded(paths)) unfinishedIds.push(paths.id);
      // A crash just after the `ended` event leaves this file.
      else if (existsSync(paths.retiredShellEnv) && readInboxMessages(paths).length === 0) removeRetiredShellEnv(paths);
    }
    await Promise.all([
      ...unfinishedIds.map((id) => this.#takeOverRun(id)),
      ...listDeletedRuns(this.#home).map((id) => this.#reapRun(id)),
    ]);
  }

  /** Handles what no workflow reports: failing workflow tasks, deleted records and failed starts. */
  async reconcile(): Promise<void> {
    if (Date.now() - this.#checkedAt > HEALTH_CHECK_INTERVAL_MS) await this.#findFailingWorkflows();
    await Promise.all([this.reapDeleted(), ...[...this.#pendingRunIds].map((id) => this.#takeOverRun(id))]);
  }

  /** Schedules a replacement for each workflow whose task keeps failing. A new one has no history to replay. */
  async #findFailingWorkflows(): Promise<void> {
    this.#checkedAt = Date.now();
    for (const { paths } of this.listActiveRuns()) {
      if (!(await this.#workflows.isWorkflowTaskFailing(paths.id))) continue;
      getLogger().warn({ run: paths.id }, 'The workflow task keeps failing, so the workflow is replaced');
      this.#pendingRunIds.add(paths.id);
    }
  }

  async reapDeleted(): Promise<void> {
    await Promise.all(this.listActiveRuns().map(({ paths }) => isRecordMissing(paths) && this.#reapRun(paths.id)));
  }

  async deliverControl(id: string, control?: Control): Promise<void> {
    if (!this.#supervisedRunIds.has(id)) await this.#replaceWorkflow(id, control && [control]);
    else if (control) await this.#workflows.getHandle(id).signal(controlSignals[control.command], control);
  }

  /** Unlike a control, this signal may be lost, since the job's timer still polls. */
  requestJobPoll(id: string, job: string): Promise<void> {
    return this.#workflows.getHandle(id).signal(pollJobSignal, job);
  }

  /** Closes an ended run's record writer. Its id may be reused once the run has been cleaned. */
  releaseRun(id: string): void {
    if (!this.#supervisedRunIds.has(id)) this.#closeWriter(id);
  }

  #closeWriter(id: string): void {
    this.#writers.get(id)?.close();
    this.#writers.delete(id);
  }

  /** Catches errors, so that one run's failure does not block the others. */
  async #takeOverRun(id: string): Promise<void> {
    this.#pendingRunIds.delete(id);
    try {
      await this.#replaceWorkflow(id);
    } catch (error) {
      getLogger().error({ run: id, error }, 'Cannot replace the workflow');
      // An unreadable record is a permanent error, so it is not retried.
      if (this.#writers.has(id) && !isRecordMissing(getRunPaths(this.#home, id))) this.#pendingRunIds.add(id);
    }
  }

  /** Nothing can record what the agents of a deleted run do. Its clone stays, as it may hold unlanded work. */
  async #reapRun(id: string): Promise<void> {
    const paths = getRunPaths(this.#home, id);
    await killTaggedProcesses(getProcessTag(paths)).catch(
      createErrorHandler('Cannot kill the processes of a deleted run', { run: id }),
    );
    const { shellEnv } = loadSecrets(paths);
    // Not awaited, since a cluster may be slow to respond. If this fails, `clean` retries it.
    if (shellEnv)
      cancelAndCleanUpAllJobs(paths, shellEnv).catch(
        createErrorHandler('Cannot cancel the jobs of a deleted run', { run: id }),
      );
    deleteShellEnv(paths);
    await this.#workflows
      .getHandle(id)
      .terminate('Its record was deleted')
      .catch(() => {});
  }

  async #replaceWorkflow(id: string, controls: Control[] = []): Promise<void> {
    const { spec, state } = this.getRecordWriter(id);
    // A run with no event but its first cannot have been stopped by anybody.
    const status = state.seq > 1 && !state.ended ? await this.#workflows.getStatus(id) : undefined;
    const initialControls = status === 'TERMINATED' || status === 'CANCELLED' ? [createExternalStopControl()] : [];
    // The new workflow hides how the old one ended, and may itself be lost before it has recorded that.
    for (const control of initialControls) await enqueueInboxMessage(this.#home, { run: id, control });
    await this.#workflows.start(id, spec, [...initialControls, ...controls]);
    if (!this.#supervisedRunIds.has(id)) void this.#supervise(id);
  }

  async #supervise(id: string): Promise<void> {
    this.#supervisedRunIds.add(id);
    const paths = getRunPaths(this.#home, id);
    while (!isRecordMissing(paths)) {
      // However it closed, the record says whether the run is over.
      await this.#workflows
        .getHandle(id)
        .result()
        .catch(() => {});
      const writer = this.#writers.get(id);
      if (isRecordMissing(paths) || (writer?.state.ended && writer.isWritten)) break;
      await sleep(500);
      try {
        if ((await this.#workflows.getStatus(id)) !== 'RUNNING') await this.#replaceWorkflow(id);
      } catch (error) {
        getLogger().error({ run: id, error }, 'Cannot replace the workflow');
      }
    }
    if (isRecordMissing(paths)) await this.#reapRun(id);
    this.#supervisedRunIds.delete(id);
    this.releaseRun(id);
  }
}

const createExternalStopControl = (): Control => ({
  id: randomUUID(),
  command: 'pause',
  now: true,
  by: 'Temporal',
  via: 'temporal',
  message: "Its workflow was ended from Temporal's own tools.",
});
