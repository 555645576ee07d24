// The part of the inspection that precedes the commit. What it leaves out is in no commit, so no ref can publish it.
import { chmod, copyFile, link, mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { Omission } from '../../../engine/inspection.ts';
import { lstatIfExists } from '../../../platform/fs/files.ts';
import { readJsonIfExists, writeJson } from '../../../platform/fs/json-file.ts';
import type { EditFilter } from '../../../platform/git/snapshot.ts';
import { maskSecrets } from '../../../platform/process/output.ts';
import type { StepContext } from '../context.ts';
import { createArtefactRule } from './artefacts.ts';
import { BaseTree } from './base-tree.ts';
import { findIgnoredWork } from './ignored-files.ts';
import type { Scope } from './scope.ts';
import { disclosesSecret } from './secrets.ts';

/** Bounds the copies that are kept of ignored files outside the scope. */
const MAX_KEPT_IGNORED = 200;

/**
 * Creates the `filter` for one snapshot on top of `bases`. It fills `omissions`, by path. An ignored file in `scope` is
 * added to the commit, where it is safe; the inspection then fails the attempt for as long as git ignores it.
 */
export function createEditFilter(context: StepContext, bases: string[], scope: Scope) {
  const omissions = new Map<string, Omission>();
  const { values: secrets, redact } = context.secrets;
  const omitPath = async (omission: Omission, directory: string, prefix: string) => {
    const path = redact(prefix + omission.path);
    if (omissions.has(path)) return;
    const isReproducible = omission.reason === 'tool_output';
    const keptAt = isReproducible ? undefined : await keepFile(context, join(directory, omission.path), path, omission);
    omissions.set(path, { path, reason: omission.reason, keptAt });
  };

  const filter: EditFilter = async (checkout, written, ignoredRoots) => {
    const { dir, prefix, options } = checkout;
    const base = new BaseTree(dir, options, prefix ? ['HEAD'] : bases);
    const ignored = prefix ? [] : findIgnoredWork(dir, ignoredRoots, scope);
    const forced = ignored.filter(({ isInScope }) => isInScope);
    // Saved first, because git no longer reports these as ignored to a repeat of this step.
    if (forced.length > 0) await writeJson(getForcedRootsFile(context), [...new Set(forced.map(({ root }) => root))]);
    for (const { path } of ignored.filter(({ isInScope }) => !isInScope).slice(0, MAX_KEPT_IGNORED))
      await omitPath({ path, reason: 'ignored' }, dir, prefix);

    const findArtefact = createArtefactRule(checkout, scope, base);
    const accepted: string[] = [];
    for (const raw of new Set([...written, ...forced.map(({ path }) => Buffer.from(path).toString('latin1'))])) {
      const bytes = Buffer.from(raw, 'latin1');
      const [path, file] = [bytes.toString(), Buffer.concat([Buffer.from(`${dir}/`), bytes])];
      const artefact = await findArtefact(path);
      if (artefact) await omitPath(artefact, dir, prefix);
      else if (secrets.length > 0 && (await disclosesSecret(checkout, { path, file }, secrets, base)))
        await omitPath({ path, reason: 'secret' }, dir, prefix);
      else accepted.push(raw);
    }
    return accepted;
  };
  return { filter, omissions };
}

/** The ignored files and directories from which this step's snapshot took files. */
export const readForcedRoots = (context: StepContext): string[] =>
  readJsonIfExists(getForcedRootsFile(context), z.array(z.string())) ?? [];

const getForcedRootsFile = (context: StepContext): string => join(context.dir, 'ignored.json');

/** Keeps `file` as `name` in the step's directory, since the next step resets the worktree. Returns where. */
async function keepFile(context: StepContext, file: string, name: string, { reason }: Omission) {
  if (!lstatIfExists(file)?.isFile()) return undefined;
  const destination = join(context.dir, 'omitted', name);
  await mkdir(dirname(destination), { recursive: true });
  await rm(destination, { force: true });
  if (reason === 'oversized') {
    await link(file, destination).catch(() => copyFile(file, destination));
  } else {
    await copyFile(file, destination);
    await chmod(destination, 0o600);
    await maskSecrets(destination, context.secrets.values);
  }
  return destination;
}
