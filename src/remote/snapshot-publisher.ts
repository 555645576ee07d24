import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { listHosts } from '../engine/hosts/reducers.ts';
import { getRunInstanceId } from '../engine/protocol.ts';
import { readFilters } from '../platform/git/filters/drivers.ts';
import { repackPeriodically } from '../platform/git/pack.ts';
import type { Clone } from '../platform/git/types.ts';
import { BaseTree } from '../runtime/steps/inspection/base-tree.ts';
import { listUndisclosedSecrets } from '../runtime/steps/inspection/secrets.ts';
import { getRunClone } from '../store/clone.ts';
import type { RunRecord } from '../store/run-record.ts';
import { loadSecrets } from '../store/secrets.ts';
import { addsSecret } from './leaks.ts';
import { createManifest } from './manifest.ts';
import { readFullOutput } from './output.ts';
import { collectRecordChanges, INITIAL_SENT_STATE } from './record-changes.ts';
import { listRemoteRefNames, pushRunRefs } from './remote.ts';
import { listAwaitedJobIds, listRequiredCommits, listSubmoduleCommits } from './required-commits.ts';
import type { RunSnapshotRef } from './snapshot-ref.ts';
import { type Contents, createTransferCommit, SENT_REF } from './transfer-commit.ts';

type PublishedSnapshot = Omit<RunSnapshotRef, 'keeper'>;

const publishers = new WeakMap<RunRecord, SnapshotPublisher>();

export function getSnapshotPublisher(record: RunRecord): SnapshotPublisher {
  const publisher = publishers.get(record) ?? new SnapshotPublisher(record);
  publishers.set(record, publisher);
  return publisher;
}

/** Pushes snapshots of a run from its coordinator to the git remote. */
class SnapshotPublisher {
  readonly #record: RunRecord;
  readonly #mutex = pLimit(1);
  #sent = INITIAL_SENT_STATE;
  #lastSnapshot: PublishedSnapshot | undefined;
  /** The control count and base commits at the last push of the manifest. Nothing else changes the manifest. */
  #manifestVersion = '';
  readonly #receivedKeys = new Set<string>();
  readonly #sentJobIds = new Set<string>();

  constructor(record: RunRecord) {
    this.#record = record;
  }

  get route(): Pick<RunSnapshotRef, 'remote' | 'visitor'> {
    const { spec, state } = this.#record;
    return { remote: spec.config.hosts?.remote ?? '', visitor: getRunInstanceId(spec.id, state) };
  }

  get clones(): Clone[] {
    const { spec, paths } = this.#record;
    const env = loadSecrets(paths).shellEnv ?? {};
    return spec.repos.map(({ name }) => getRunClone(this.#record, name, env));
  }

  /** Pushes a snapshot at event `seq` or later. Steps that start together share a push. */
  publish(seq: number): Promise<PublishedSnapshot> {
    return this.#mutex(() =>
      this.#lastSnapshot && this.#lastSnapshot.seq >= seq ? this.#lastSnapshot : this.#pushSnapshot(),
    );
  }

  /** A later push deletes the ref of the step `key`, so that the remote's list of refs stays short. */
  markReceived(key: string): void {
    this.#receivedKeys.add(key);
  }

  /** Deletes the run's refs, except results that were never received: they are the only copy of a lost host's edits. */
  deleteRemoteRefs(): Promise<void> {
    const { state, paths } = this.#record;
    const isStale = (name: string) => name.startsWith('from/') && !existsSync(paths.report(name.slice('from/'.length)));
    return this.#mutex(async () => {
      const [clone] = this.clones;
      if (!clone || (!this.#lastSnapshot && listHosts(state).length === 0)) return;
      const names = (await listRemoteRefNames(clone, this.route)).filter((name) => !isStale(name));
      if (names.length > 0) await pushRunRefs(clone, this.route, names.map(createRefDeletion));
      this.#lastSnapshot = undefined;
      this.#sent = INITIAL_SENT_STATE;
    });
  }

  async #pushSnapshot(): Promise<PublishedSnapshot> {
    const record = this.#record;
    const { state, paths } = record;
    if (isRunEnding(record)) throw new Error('The run is ending.');
    const { clones } = this;
    if (clones.some(({ dir }) => existsSync(join(dir, 'lfs', 'objects'))))
      throw new Error('The repository has Git LFS files, which are not sent between hosts.');
    const [driver] = clones.flatMap((clone) => readFilters(clone).hostBound);
    if (driver) throw new Error(`The repository uses the git filter ${driver}, whose keys stay on this host.`);

    const { contents, sent } = await collectRecordChanges(record, this.#sent);
    const manifestVersion = JSON.stringify([state.controls.length, Object.values(state.repos).map(({ base }) => base)]);
    const isManifestChanged = manifestVersion !== this.#manifestVersion || !this.#lastSnapshot;
    if (isManifestChanged)
      contents.set('manifest.json', { text: JSON.stringify(await createManifest(record, clones)) });
    const finishedKeys = [...this.#receivedKeys].filter((key) => !state.inFlight[key]);
    const jobIds = listAwaitedJobIds(record).filter((id) => !this.#lastSnapshot || !this.#sentJobIds.has(id));
    for (const id of jobIds) contents.set(`jobs/${id}`, { text: JSON.stringify(await readFullOutput(paths, id)) });

    const snapshotCommits = [];
    for (const [index, clone] of clones.entries()) {
      const { name: repo, baseCommit } = clone.repo;
      const commit = await this.#createSnapshotCommit(clone, index === 0 ? contents : undefined, isManifestChanged);
      const deletions = index === 0 ? finishedKeys.map((key) => createRefDeletion(`from/${key}`)) : [];
      // A host that finds a commit of its own among the remote's refs does not push the whole history back.
      await pushRunRefs(clone, this.route, [[`to/${repo}`, commit], [`base/${repo}`, baseCommit], ...deletions]);
      snapshotCommits.push({ repo, commit });
    }

    for (const key of finishedKeys) this.#receivedKeys.delete(key);
    for (const id of jobIds) this.#sentJobIds.add(id);
    this.#sent = sent;
    this.#manifestVersion = manifestVersion;
    this.#lastSnapshot = { ...this.route, seq: sent.seq, carriers: snapshotCommits as RunSnapshotRef['carriers'] };
    return this.#lastSnapshot;
  }

  /** Only the first repository's snapshot commit has `contents`. */
  async #createSnapshotCommit(
    clone: Clone,
    contents: Contents | undefined,
    isManifestChanged: boolean,
  ): Promise<string> {
    const secrets = loadSecrets(this.#record.paths).values;
    const requiredCommits = listRequiredCommits(this.#record, clone.repo.name);
    const { baseCommit } = clone.repo;
    const addsAnySecret = (values: string[]) => addsSecret(clone, requiredCommits, [baseCommit, SENT_REF], values);
    const base = new BaseTree(clone.dir, clone, [baseCommit]);
    if ((await addsAnySecret(secrets)) && (await addsAnySecret(await listUndisclosedSecrets(secrets, base))))
      throw new Error('A commit of the run holds the value of a secret, so it is not pushed.');
    await repackPeriodically(clone);
    return createTransferCommit(clone, {
      contents: contents ?? new Map(),
      base: contents && this.#lastSnapshot?.carriers[0].commit,
      parents: [...requiredCommits, ...(isManifestChanged ? await listSubmoduleCommits(clone) : [])],
      secrets,
      ref: SENT_REF,
    });
  }
}

export const isRunEnding = ({ state }: RunRecord): boolean =>
  state.ended !== undefined ||
  state.cleanedUp ||
  Object.values(state.inFlight).some(({ step }) => step.kind === 'clean_up');

const createRefDeletion = (name: string): [string, string] => [name, ''];
