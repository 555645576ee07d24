// Transfers a finished step's report, commit, results and output to the coordinator.

import { mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { getTask } from '../engine/selectors.ts';
import type { StepReport } from '../engine/step-report.ts';
import type { Outcome, Step } from '../engine/steps.ts';
import { listFilesRecursively, removePath } from '../platform/fs/files.ts';
import { readJson, writeJson } from '../platform/fs/json-file.ts';
import { runGit } from '../platform/git/git.ts';
import { updateRefs } from '../platform/git/refs.ts';
import type { Clone } from '../platform/git/types.ts';
import { getResultsDirectory } from '../runtime/prompts/task.ts';
import { findCommittedSecrets, formatSecretViolation } from '../runtime/steps/inspection/secrets.ts';
import { createFailureReport } from '../runtime/steps/reply.ts';
import { getRunClone } from '../store/clone.ts';
import type { RunRecord } from '../store/run-record.ts';
import { loadSecrets } from '../store/secrets.ts';
import { OutputChunks, readFullOutput, writeOutput } from './output.ts';
import { getPathPrefixes, rewritePaths } from './path-prefixes.ts';
import { fetchRunRef } from './remote.ts';
import { getSnapshotPublisher } from './snapshot-publisher.ts';
import { PathPrefixes } from './snapshot-ref.ts';
import { type Contents, createTransferCommit, readTransferCommit } from './transfer-commit.ts';

const ResultMetadata = z.object({
  report: z.string(),
  places: PathPrefixes,
  refs: z.array(z.string()),
  output: OutputChunks,
});

/** Runs on the step's host. Returns the transfer commit. */
export async function packStepResult(record: RunRecord, step: Step, clone: Clone): Promise<string> {
  const { paths } = record;
  const { key } = step;
  const listArgs = ['for-each-ref', '--format=%(refname) %(objectname)'];
  const stepRefs = [`refs/codearmy/steps/${key}`, `refs/codearmy/submodule-edits/${key}`];
  const saved = (await runGit(clone.dir, [...listArgs, ...stepRefs], clone)).split('\n').filter(Boolean);
  const report = readJson(paths.report(key), record.schemas.report);
  const commits = [report.outcome.commit ?? [], saved.map((line) => line.split(' ')[1] ?? '')].flat();
  const secrets = loadSecrets(paths).values;
  const metadata: z.infer<typeof ResultMetadata> = {
    report: JSON.stringify(report),
    places: getPathPrefixes(paths),
    refs: saved,
    output: await readFullOutput(paths, key),
  };

  const contents: Contents = new Map([['note.json', { text: JSON.stringify(metadata) }]]);
  for (const [name, directory] of Object.entries(getResultDirectories(record, step, clone))) {
    for (const file of listFilesRecursively(directory)) contents.set(`${name}/${relative(directory, file)}`, { file });
  }
  return createTransferCommit(clone, { contents, parents: commits, secrets, ref: `refs/codearmy/parcels/${key}` });
}

/** Runs on the coordinator. It is idempotent, because the report is written last. */
export async function receiveStepResult(record: RunRecord, step: Step, transferCommit: string): Promise<Outcome> {
  const { paths } = record;
  const { key } = step;
  const secrets = loadSecrets(paths);
  const clone = getRunClone(record, step.repo, secrets.shellEnv ?? {});
  const publisher = getSnapshotPublisher(record);
  await fetchRunRef(clone, publisher.route, `from/${key}`, `refs/codearmy/parcels/${key}`);

  const metadata = await readTransferCommit(clone, { commit: transferCommit }, async (files) => {
    const directories: Record<string, string> = getResultDirectories(record, step, clone);
    if (directories.results) await removePath(directories.results);
    for (const [name, file] of files) {
      const [topDirectory = '', ...rest] = name.split('/');
      if (file && directories[topDirectory]) moveFile(file, join(directories[topDirectory], ...rest));
    }
    return ResultMetadata.parse(JSON.parse(readFileSync(files.get('note.json') ?? '', 'utf8')));
  });
  writeOutput(paths, key, metadata.output);

  const received = record.schemas.report.parse(JSON.parse(rewritePaths(metadata.report, metadata.places, paths)));
  // The other host has left out the secrets that it knows, and this host may know others.
  const {
    outcome: { base = '', commit = '' },
    changes = [],
  } = received;
  const bases = [base, getTask(record.state, step.task).merges ?? base];
  const secretPaths = await findCommittedSecrets(clone, { bases, commit, changes }, secrets.values);
  if (secretPaths.length === 0) await saveStepRefs(clone, step, metadata.refs);
  const report = secrets.redactAll(
    secretPaths.length > 0 ? createSecretViolationReport(received, secretPaths) : received,
  );
  await writeJson(paths.report(key), report);
  publisher.markReceived(key);
  return report.outcome;
}

export function moveFile(file: string, destination: string): void {
  mkdirSync(dirname(destination), { recursive: true });
  renameSync(file, destination);
}

function createSecretViolationReport({ model, outcome: { usage, ms } }: StepReport, secretPaths: string[]): StepReport {
  const report = createFailureReport(`${formatSecretViolation(secretPaths)} Its other edits were dropped too.`);
  return { ...report, model, outcome: { ...report.outcome, usage, ms } };
}

/** A review writes no results. An agent may have added the repository's first LFS object. */
const getResultDirectories = (record: RunRecord, step: Step, clone: Clone) => ({
  ...(step.kind !== 'review' && { results: getResultsDirectory(record, getTask(record.state, step.task)) }),
  lfs: join(clone.dir, 'lfs', 'objects'),
});

/** Creates the refs that the step would have created on this host. */
async function saveStepRefs(clone: Clone, { key, task }: Step, refs: string[]): Promise<void> {
  const commits: Record<string, string> = Object.fromEntries(refs.map((line) => line.split(' ')));
  const saved = commits[`refs/codearmy/steps/${key}`];
  if (saved) await updateRefs(clone, { ...commits, [`refs/codearmy/work/${task}`]: saved });
}
