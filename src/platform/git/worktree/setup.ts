import { basename, join } from 'node:path';
import { isWithin } from '../../fs/files.ts';
import type { Clone } from '../types.ts';
import { listCheckouts, listUntracked } from './checkout.ts';
import { getFileVersion } from './copies.ts';
import { computeFileDigest, listEdits } from './edits.ts';
import {
  getPrivateDir,
  type SetupRecord,
  type WorktreeMetadata,
  waitForFileClockTick,
  writeWorktreeMetadata,
} from './metadata.ts';
import { saveSetupGitFiles } from './scratch-git-dir.ts';
import { isCache, isInstalledOutput, isLockFile } from './tool-files.ts';
import { scanTree } from './untracked-files.ts';

interface SetupRequest {
  commit: string;
  /** The output paths of the previous setup that still exist. */
  reusedPaths: string[];
  run: () => Promise<boolean>;
}

/** Runs setup and records what it wrote, even if it fails, so that snapshots exclude those files. */
export async function runSetup(
  clone: Clone,
  dir: string,
  metadata: WorktreeMetadata,
  { commit, reusedPaths, run }: SetupRequest,
): Promise<void> {
  const { submodules } = metadata;
  const since = await waitForFileClockTick(join(getPrivateDir(dir), 'setup-start'));
  const ok = await run();
  await saveSetupGitFiles(dir);

  const output: SetupRecord['output'] = {};
  for (const path of await listUntracked(clone, dir, submodules)) {
    const { hasWrittenFiles, hasWrittenDirectories, names } = await scanTree(join(dir, path), since);
    const isOutput = hasWrittenFiles || hasWrittenDirectories || reusedPaths.includes(path) || isCache(basename(path));
    if (isOutput) output[path] = { names, installed: isInstalledOutput(dir, path) };
  }
  const { edits, editsSources } = await collectEdits(clone, dir, metadata, output);
  const copied = Object.entries(metadata.copies);
  const sourceVersions = Object.fromEntries(copied.map(([path, { source }]) => [path, source]));
  await writeWorktreeMetadata(dir, {
    ...metadata,
    // Setup may have modified a copied file.
    copies: Object.fromEntries(
      copied.map(([path, { source }]) => [path, { source, here: getFileVersion(join(dir, path)) }]),
    ),
    setup: { ok, commit, commands: clone.repo.setup, copies: sourceVersions, output, edits, editsSources },
  });
}

async function collectEdits(
  clone: Clone,
  dir: string,
  { submodules }: WorktreeMetadata,
  output: SetupRecord['output'],
) {
  const installed = Object.keys(output).filter((path) => output[path]?.installed);
  const edits: SetupRecord['edits'] = {};
  let editsSources = false;
  for (const checkout of listCheckouts(clone, dir, submodules)) {
    for (const { path, isNew } of await listEdits(checkout)) {
      if (installed.some((root) => isWithin(path, root))) continue;
      edits[path] = await computeFileDigest(join(dir, path));
      editsSources ||= !isNew && !isLockFile(path);
    }
  }
  return { edits, editsSources };
}
