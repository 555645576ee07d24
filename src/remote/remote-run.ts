import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import * as z from 'zod';
import { getTask } from '../engine/selectors.ts';
import type { Step } from '../engine/steps.ts';
import { SingleFlight } from '../lib/single-flight.ts';
import { listDirectory, removePath } from '../platform/fs/files.ts';
import { readJson, readJsonIfExists, writeJson } from '../platform/fs/json-file.ts';
import { getRunPaths, type HomePaths, type RunPaths } from '../platform/home/paths.ts';
import { getProcessTag, killTaggedProcesses } from '../platform/process/kill.ts';
import { getResultsDirectory } from '../runtime/prompts/task.ts';
import { listModels, type RunKinds } from '../runtime/run-kind.ts';
import type { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import { dispatchStep, interruptStep } from '../runtime/steps/dispatch.ts';
import type { RunRecord } from '../store/run-record.ts';
import { removeSecrets } from '../store/secrets.ts';
import { probeHostCapabilities } from './capabilities.ts';
import { pushRunRefs } from './remote.ts';
import { packStepResult } from './result-transfer.ts';
import { RunReplica } from './run-replica.ts';
import { type HostCapabilities, RunSnapshotRef } from './snapshot-ref.ts';

export const getRemoteRunsDirectory = (home: HomePaths): string => join(home.runtime, 'visits');

/** Runs steps of another host's run on a replica of its record. */
export class RemoteRun {
  readonly paths: RunPaths;
  readonly #kinds: RunKinds;
  readonly #agentSemaphore: AgentSemaphore;
  readonly #replica: RunReplica;
  readonly #replicaMutex = pLimit(1);
  readonly #membershipMutex = pLimit(1);
  readonly #steps = new SingleFlight<string>();
  /** Holds a file for each step whose result is not pushed yet. The file names the step's results directory. */
  readonly #pendingDirectory: string;
  readonly #snapshotRefFile: string;
  #isDraining = false;

  constructor(home: HomePaths, kinds: RunKinds, runInstanceId: string, agentSemaphore: AgentSemaphore) {
    const dir = getRemoteRunsDirectory(home);
    this.paths = { ...getRunPaths({ ...home, root: join(dir, '.records'), runtimes: dir }, runInstanceId), home };
    this.#pendingDirectory = join(this.paths.runtime, 'owed');
    this.#snapshotRefFile = join(this.paths.runtime, 'ticket.json');
    this.#kinds = kinds;
    this.#agentSemaphore = agentSemaphore;
    this.#replica = new RunReplica(this.paths, listModels(kinds));
  }

  /** The received reference with the highest `seq`. */
  get snapshotRef(): RunSnapshotRef | undefined {
    return readJsonIfExists(this.#snapshotRefFile, RunSnapshotRef);
  }

  /** The coordinator sends a join request only when no step is assigned here, so any running step is stale. */
  join(snapshotRef: RunSnapshotRef, slots: number): Promise<HostCapabilities> {
    return this.#membershipMutex(async () => {
      if (snapshotRef.seq < (this.snapshotRef?.seq ?? 0))
        throw new Error(`Stale join request: seq ${snapshotRef.seq} is below the current seq ${this.snapshotRef?.seq}`);
      await this.#drainSteps();
      await this.#replicaMutex(() => this.#replica.clear());
      const record = await this.#updateReplica(snapshotRef);
      return probeHostCapabilities(
        record,
        await this.#kinds[record.spec.kind].loadSteps(),
        this.#agentSemaphore,
        slots,
      );
    });
  }

  /** Returns the step's transfer commit, once it is pushed. Concurrent calls for `key` share one operation. */
  runStep(snapshotRef: RunSnapshotRef, key: string): Promise<string> {
    return this.#steps.run(key, () => this.#runAndPushStep(snapshotRef, key));
  }

  stop(key: string): Promise<void> {
    return interruptStep(this, key, this.#agentSemaphore);
  }

  /** Stops the run's processes, pushes their pending results, and deletes the replica. */
  async release(): Promise<void> {
    // Interrupts the checks of a `join` in progress.
    if (this.#listPendingKeys().length === 0) await killTaggedProcesses(getProcessTag(this.paths));
    await this.#membershipMutex(async () => {
      await this.#drainSteps();
      await this.#replica.clear();
      removeSecrets(this.paths);
      await removePath(this.paths.runtime);
    });
  }

  async #runAndPushStep(snapshotRef: RunSnapshotRef, key: string): Promise<string> {
    const transferCommitFile = join(this.paths.step(key), 'parcel.json');
    const pendingFile = join(this.#pendingDirectory, key);
    const record = await this.#updateReplica(snapshotRef);
    const { step, outcome } = record.history.steps.get(key) ?? {};
    if (!step || (outcome && !existsSync(pendingFile))) throw new Error(`${key} is not in flight`);
    const clone = this.#replica.getClone(step.repo);
    if (!existsSync(transferCommitFile)) {
      if (!existsSync(pendingFile)) await writeJson(pendingFile, await this.#prepareResultsDirectory(record, step));
      await dispatchStep(record, await this.#kinds[record.spec.kind].loadSteps(), step, this.#agentSemaphore);
      await writeJson(transferCommitFile, await packStepResult(record, step, clone));
    }

    const transferCommit = readJson(transferCommitFile, z.string());
    // This ref lets the slot's next push omit the objects of this one. A stale step has no next push.
    const seenRef: [string, string] = [`seen/${step.host}/${step.slot}/${step.repo}`, step.tips[step.repo] ?? ''];
    await pushRunRefs(clone, snapshotRef, [[`from/${key}`, transferCommit], ...(this.#isDraining ? [] : [seenRef])]);
    rmSync(pendingFile, { force: true });
    return transferCommit;
  }

  async #prepareResultsDirectory(record: RunRecord, { task: id = '', host }: Step): Promise<string> {
    const directory = getResultsDirectory(record, getTask(record.state, id));
    const hasRunHere = record.history.getTaskSteps(id).some(({ step, outcome }) => outcome && step.host === host);
    if (hasRunHere) await this.#replicaMutex(() => this.#replica.restore(directory));
    return directory;
  }

  #updateReplica(receivedRef: RunSnapshotRef): Promise<RunRecord> {
    return this.#replicaMutex(async () => {
      const storedRef = this.snapshotRef;
      const snapshotRef = storedRef && storedRef.seq >= receivedRef.seq ? storedRef : receivedRef;
      if (snapshotRef === receivedRef) await writeJson(this.#snapshotRefFile, snapshotRef);
      const busyDirectories = this.#listPendingKeys().map((key) =>
        readJson(join(this.#pendingDirectory, key), z.string()),
      );
      return this.#replica.update(snapshotRef, busyDirectories);
    });
  }

  /** Stops every step and pushes its partial result. */
  async #drainSteps(): Promise<void> {
    const { snapshotRef } = this;
    const keys = new Set([...this.#listPendingKeys(), ...this.#steps.inFlight.keys()]);
    this.#isDraining = true;
    try {
      await Promise.all([...keys].map((key) => this.stop(key)));
      await Promise.allSettled(this.#steps.inFlight.values());
      if (snapshotRef) await Promise.all(this.#listPendingKeys().map((key) => this.runStep(snapshotRef, key)));
    } finally {
      this.#isDraining = false;
    }
    // No process starts before the first snapshot, so a host that is new to the run skips the process scan.
    if (this.snapshotRef) await killTaggedProcesses(getProcessTag(this.paths));
  }

  /** A name with a numeric suffix is a temporary file of `writeJson`. */
  #listPendingKeys(): string[] {
    return listDirectory(this.#pendingDirectory).filter((name) => !/\.\d+$/.test(name));
  }
}
