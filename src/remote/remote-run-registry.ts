import { listDirectory } from '../platform/fs/files.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import type { RunKinds } from '../runtime/run-kind.ts';
import type { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import { getRemoteRunsDirectory, RemoteRun } from './remote-run.ts';
import { RunInstanceId } from './snapshot-ref.ts';

/** The runs of other hosts that this one works on. */
export class RemoteRunRegistry {
  readonly #home: HomePaths;
  readonly #kinds: RunKinds;
  readonly #agentSemaphore: AgentSemaphore;
  readonly #runs = new Map<string, RemoteRun>();

  constructor(home: HomePaths, kinds: RunKinds, agentSemaphore: AgentSemaphore) {
    this.#home = home;
    this.#kinds = kinds;
    this.#agentSemaphore = agentSemaphore;
  }

  getRun(runInstanceId: string): RemoteRun {
    const remoteRun =
      this.#runs.get(runInstanceId) ??
      new RemoteRun(this.#home, this.#kinds, RunInstanceId.parse(runInstanceId), this.#agentSemaphore);
    this.#runs.set(runInstanceId, remoteRun);
    return remoteRun;
  }

  listStoredRuns(): RemoteRun[] {
    const names = listDirectory(getRemoteRunsDirectory(this.#home));
    return names.filter((name) => !name.startsWith('.')).map((name) => this.getRun(name));
  }
}
