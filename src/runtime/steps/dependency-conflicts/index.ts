// Resolves a conflict in manifests and lock files without an agent. The merge queue checks the result like any other.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { lstatIfExists } from '../../../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../../../platform/fs/json-file.ts';
import { type Conflict, readVersions, replaceFiles, writeBlob } from '../../../platform/git/conflicted-files.ts';
import { runGit } from '../../../platform/git/git.ts';
import type { Clone } from '../../../platform/git/types.ts';
import { listModifiedSources } from '../../../platform/git/workspace.ts';
import { getCheckout } from '../../../platform/git/worktree/git-dirs.ts';
import { quoteShellArgument } from '../../../platform/process/quote.ts';
import { wasStarted } from '../../../platform/process/supervisor.ts';
import { StepContext } from '../context.ts';
import { haveAllPassed, runCommands } from '../shell.ts';
import { formatCheckFailure } from '../verify.ts';
import { prepareWorkspace } from '../workspace.ts';
import { findDependencyFormat } from './formats.ts';
import { EntryConflict } from './merge-entries.ts';

/** The merge queue waits for the package manager, so it gets less time than a check. */
const COMMAND_TIMEOUT_MS = 5 * 60_000;
const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

/** `commit` is unset if the conflict needs an agent. `errorMessage` is set if a package manager was tried. */
const Resolution = z.object({ commit: z.string().optional(), errorMessage: z.string().optional() });
type Resolution = z.infer<typeof Resolution>;

export async function resolveDependencyConflict(context: StepContext, conflict: Conflict): Promise<Resolution> {
  const commit = await mergeDependencyFiles(context.getClone(), conflict);
  const lockFiles = conflict.paths.filter((path) => findDependencyFormat(path)?.command);
  if (!commit || lockFiles.length === 0) return { commit };

  // Persisted, because a package manager is not deterministic, and the next conflict reuses its worktree.
  const name = `lock-${commit.slice(0, 12)}`;
  const file = join(context.dir, `${name}.json`);
  const savedResolution = readJsonIfExists(file, Resolution);
  if (savedResolution) return savedResolution;
  const resolution = await regenerateLockFiles(createLockContext(context), name, commit, lockFiles);
  await writeJson(file, context.secrets.redactAll(resolution));
  return resolution;
}

/** Returns a commit with every conflicted file merged by its entries, or undefined if one cannot be. */
async function mergeDependencyFiles(clone: Clone, conflict: Conflict): Promise<string | undefined> {
  const { paths } = conflict;
  if (paths.length === 0 || !paths.every(findDependencyFormat)) return undefined;
  const versionsByIndex = await readVersions(clone, conflict);
  const blobByPath = new Map<string, string>();
  try {
    for (const [index, path] of paths.entries()) {
      const [format, versions] = [findDependencyFormat(path), versionsByIndex[index]];
      // Encrypted content, or another encoding than UTF-8, would not survive being written back.
      if (!format || !versions || /[\0\uFFFD]/.test(Object.values(versions).join(''))) return undefined;
      const text = await format.merge(versions, clone);
      if (!format.command && CONFLICT_MARKER.test(text)) return undefined;
      blobByPath.set(path, await writeBlob(clone, text));
    }
  } catch (error) {
    if (error instanceof EntryConflict) return undefined;
    throw error;
  }
  return replaceFiles(clone, conflict.commit, blobByPath);
}

/**
 * A merge without checks holds no slot, and an install without scripts must not be mistaken for the output of `setup`.
 * So each repository's merge queue has its own worktree, at a negative slot, which no step is assigned. A
 * `restack` step may run beside it, and gets a lower one from its own slot.
 */
function createLockContext({ record, kindSteps, step, agentSemaphore }: StepContext): StepContext {
  const { repos } = record.spec;
  const index =
    step.kind === 'merge' ? repos.findIndex(({ name }) => name === step.repo) : repos.length + (step.slot ?? 0);
  const slot = -1 - index;
  return new StepContext(record, kindSteps, { ...step, slot }, agentSemaphore);
}

async function regenerateLockFiles(
  context: StepContext,
  name: string,
  commit: string,
  paths: string[],
): Promise<Resolution> {
  const [clone, worktree] = [context.getClone(), context.getWorktree()];
  if (!wasStarted(join(context.dir, `${name}-1`))) await prepareWorkspace(context, name, { commit, setup: false });
  const commands = paths.map((path) => {
    const directory = posix.dirname(path);
    const prefix = directory === '.' ? '' : `cd ${quoteShellArgument(`./${directory}`)} && `;
    return { text: `${prefix}${findDependencyFormat(path)?.command}`, timeoutMs: COMMAND_TIMEOUT_MS };
  });
  const results = await runCommands(context, name, commands);
  if (!haveAllPassed(results)) return { errorMessage: formatCheckFailure(results) };

  const manifests = paths.map((path) => posix.join(path, '..', findDependencyFormat(path)?.rewrittenManifest ?? ''));
  const modifiedPaths = await listModifiedSources(clone, worktree);
  const modifiedSource = modifiedPaths.find((path) => !manifests.includes(path));
  if (modifiedSource) return { errorMessage: `The package manager also changed ${modifiedSource}` };
  const blobByPath = new Map<string, string>();
  for (const path of [...paths, ...modifiedPaths]) {
    const file = join(worktree, path);
    if (!lstatIfExists(file)?.isFile() || CONFLICT_MARKER.test(readFileSync(file, 'utf8')))
      return { errorMessage: `The package manager did not rewrite ${path}` };
    const blob = await runGit(worktree, ['hash-object', '-w', '--', path], getCheckout(clone, worktree).options);
    blobByPath.set(path, blob.trim());
  }
  return { commit: await replaceFiles(clone, commit, blobByPath) };
}
