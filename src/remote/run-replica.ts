import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { cleanEnvironment } from '../agents/environment.ts';
import type { RunModel } from '../engine/model.ts';
import type { RepoSpec } from '../engine/spec.ts';
import { isWithin, lstatIfExists, removePath } from '../platform/fs/files.ts';
import { readJson, writeJson } from '../platform/fs/json-file.ts';
import { runGit, runGitScript } from '../platform/git/git.ts';
import { repackPeriodically } from '../platform/git/pack.ts';
import { containsCommit } from '../platform/git/refs.ts';
import type { Clone } from '../platform/git/types.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import type { Env } from '../platform/process/spawn.ts';
import { RunRecord } from '../store/run-record.ts';
import { saveRoleEnv, saveShellEnv } from '../store/secrets.ts';
import { applyCheckoutSettings, localizeSpec, Manifest } from './manifest.ts';
import { OutputChunks, writeAt, writeOutput } from './output.ts';
import { rewritePaths } from './path-prefixes.ts';
import { fetchRunRef } from './remote.ts';
import { moveFile } from './result-transfer.ts';
import type { RunSnapshotRef } from './snapshot-ref.ts';
import { readTransferCommit, SENT_REF, sortRemovalsFirst } from './transfer-commit.ts';

const INIT_SCRIPT = `
git init --quiet --bare --template= --object-format="$2" -- "$1"
git -C "$1" config gc.auto 0`;

type Files = Map<string, string | null>;

/** A copy of another host's run, on which steps run with the same code as on the coordinator. */
export class RunReplica {
  readonly #paths: RunPaths;
  readonly #models: readonly RunModel[];
  readonly #env = cleanEnvironment(process.env);
  #current: { snapshotRef: RunSnapshotRef; record: RunRecord; manifest: Manifest } | undefined;

  constructor(paths: RunPaths, models: readonly RunModel[]) {
    this.#paths = paths;
    this.#models = models;
  }

  /** Ignores an older `snapshotRef`. After a restart it copies all files again, except those in `busyDirectories`. */
  async update(snapshotRef: RunSnapshotRef, busyDirectories: string[]): Promise<RunRecord> {
    if (this.#current && this.#current.snapshotRef.seq >= snapshotRef.seq) return this.#current.record;
    const paths = this.#paths;
    for (const { repo, commit } of snapshotRef.carriers) await this.#fetchSnapshot(snapshotRef, repo, commit);
    mkdirSync(paths.record, { recursive: true });
    const [{ repo, commit }] = snapshotRef.carriers;
    const since = this.#current?.snapshotRef.carriers[0].commit;

    const manifest = await readTransferCommit(this.getClone(repo), { commit, since }, async (files) => {
      const file = files.get('manifest.json');
      const manifest =
        (!file && this.#current?.manifest) || Manifest.parse(JSON.parse(readFileSync(file ?? '', 'utf8')));
      if (file) await this.#applySettings(manifest);
      await this.#applyFiles(files, manifest, busyDirectories);
      for (const [name, chunkFile] of files) {
        if (chunkFile && name.startsWith('jobs/'))
          writeOutput(paths, name.slice('jobs/'.length), readJson(chunkFile, OutputChunks));
        if (chunkFile && name.startsWith('events/'))
          writeAt(paths.events, Number(name.slice('events/'.length)), readFileSync(chunkFile));
      }
      return manifest;
    });
    const record = this.#current?.record ?? new RunRecord(paths, this.#models, null);
    record.refresh();
    this.#current = { snapshotRef, record, manifest };
    return record;
  }

  /** Resets `directory` of the record to its content in the current snapshot. */
  async restore(directory: string): Promise<void> {
    if (!this.#current) return;
    const { snapshotRef, manifest } = this.#current;
    const [{ repo, commit }] = snapshotRef.carriers;
    await removePath(directory);
    const pathspec = `record/${relative(this.#paths.record, directory)}`;
    await readTransferCommit(this.getClone(repo), { commit, pathspec }, (files) =>
      this.#applyFiles(files, manifest, []),
    );
  }

  async clear(): Promise<void> {
    this.#current = undefined;
    await removePath(this.#paths.record);
  }

  /** Returns a partial `Clone`, which suffices for fetch and push. */
  getClone(name: string): Clone {
    return { dir: this.#paths.clone(name), repo: { name } as RepoSpec, env: this.#env };
  }

  async #fetchSnapshot(snapshotRef: RunSnapshotRef, repo: string, commit: string): Promise<void> {
    const clone = this.getClone(repo);
    if (!this.#current)
      await runGitScript('/', INIT_SCRIPT, [clone.dir, commit.length > 40 ? 'sha256' : 'sha1'], clone);
    // An earlier fetch may have included `commit`, and its ref may since have been deleted from the remote.
    if (!(await containsCommit(clone, SENT_REF, commit))) await fetchRunRef(clone, snapshotRef, `to/${repo}`, SENT_REF);
    await repackPeriodically(clone);
  }

  async #applySettings(manifest: Manifest): Promise<void> {
    const paths = this.#paths;
    const spec = localizeSpec(manifest, paths.home);
    await saveShellEnv(paths, this.#env, process.env as Env);
    await writeJson(paths.spec, await saveRoleEnv(paths, spec, process.env as Env));
    for (const { name, source, isUrl } of spec.repos) {
      await applyCheckoutSettings(this.getClone(name), manifest);
      // Git matches the patterns of `copy`, and does so only in a repository.
      if (!isUrl && existsSync(source)) await runGit(source, ['init', '--quiet', '--template='], { env: this.#env });
    }
  }

  async #applyFiles(files: Files, { places }: Manifest, busyDirectories: string[]): Promise<void> {
    const paths = this.#paths;
    for (const [name, file] of sortRemovalsFirst(files)) {
      const destination = join(paths.record, name.slice('record/'.length));
      if (!name.startsWith('record/') || busyDirectories.some((directory) => isWithin(destination, directory)))
        continue;
      if (file && name.startsWith('record/steps/'))
        writeFileSync(file, rewritePaths(readFileSync(file, 'utf8'), places, paths));
      if (!file || lstatIfExists(destination)?.isDirectory()) await removePath(destination);
      if (file) moveFile(file, destination);
    }
  }
}
