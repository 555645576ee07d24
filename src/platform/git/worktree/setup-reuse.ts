import { basename, join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isWithin } from '../../fs/files.ts';
import { listChanges } from '../diff.ts';
import type { Clone } from '../types.ts';
import type { SetupRecord } from './metadata.ts';
import { isCache, isManifest } from './tool-files.ts';
import { removeWrittenSince, scanTree } from './untracked-files.ts';

/** How much of setup's output must be rebuilt. `generated` excludes installed packages. */
type InvalidatedOutput = 'nothing' | 'generated' | 'all';

/** Commands that read the project's sources, wherever their output goes. `pip install .` copies them. */
const READS_SOURCES =
  /\b(run|make|build|compile|\w*gen(erate)?|migrate|tsc|mvnw?|gradlew?)\b|\binstall( -[^e\s]\S*)* ["']?\./;

/** The output that is missing, or that an agent modified after the time `since`. Also removes its writes to caches. */
export async function findModifiedSetupOutput(
  dir: string,
  setup: SetupRecord,
  untracked: string[],
  since?: number,
): Promise<InvalidatedOutput> {
  const present = new Set(untracked);
  let invalidated: InvalidatedOutput = 'nothing';
  for (const [path, { names, installed }] of Object.entries(setup.output)) {
    const isModified = present.has(path) ? await wasModified(join(dir, path), names, since) : !isCache(basename(path));
    if (isModified && installed) return 'all';
    if (isModified) invalidated = 'generated';
  }
  return invalidated;
}

/** The output whose inputs have changed. `inputs` is undefined while an agent is resuming. */
export async function findOutdatedSetupOutput(
  clone: Clone,
  setup: SetupRecord | undefined,
  inputs: { commit: string; copies: Record<string, string> } | undefined,
): Promise<InvalidatedOutput> {
  if (!setup?.ok || !isDeepStrictEqual(setup.commands, clone.repo.setup)) return 'all';
  const changed = inputs ? await listChangedInputs(clone, setup, inputs.commit, inputs.copies) : [];
  const referencedPaths = listReferencedPaths(setup.commands);
  if (changed.some((path) => isManifest(path) || referencedPaths.some((name) => isWithin(path, name)))) return 'all';
  // The checkout has just reverted setup's edits.
  if (setup.editsSources) return 'generated';
  // The inputs of a generator are unknown, so any change invalidates its output.
  const hasGenerator =
    Object.values(setup.output).some(({ installed }) => !installed) ||
    setup.commands.some((command) => READS_SOURCES.test(command));
  return hasGenerator && changed.length > 0 ? 'generated' : 'nothing';
}

/** All output paths of `setup`, or with `regenerates` only the installed ones. */
export function getReusableSetupOutput(setup: SetupRecord | undefined, regenerates: boolean): string[] {
  return Object.entries(setup?.output ?? {}).flatMap(([path, { installed }]) =>
    installed || !regenerates ? [path] : [],
  );
}

async function wasModified(path: string, names: string, since: number | undefined): Promise<boolean> {
  if (since === undefined) return false;
  const scan = await scanTree(path, since);
  for (const cache of scan.caches) await removeWrittenSince(cache, since);
  // A directory's timestamp also changes when a cache is created in it.
  return scan.hasWrittenFiles || (scan.hasWrittenDirectories && scan.names !== names);
}

async function listChangedInputs(clone: Clone, setup: SetupRecord, commit: string, copies: Record<string, string>) {
  const tracked = setup.commit === commit ? [] : await listChanges(clone, setup.commit, commit);
  const copied = Object.keys({ ...setup.copies, ...copies }).filter((path) => setup.copies[path] !== copies[path]);
  return [...tracked.map(({ path }) => path), ...copied];
}

/** Treats every word and quoted string as a possible path, except the target of `cd` and similar options. */
function listReferencedPaths(commands: string[]): string[] {
  const text = commands.join('\n').replace(/(\bcd|--prefix|--cwd|-C)[ =]\S+/g, '');
  const words = text.match(/[^\s"'`;&|<>()=]+/g) ?? [];
  const quoted = text.match(/"[^"]+"|'[^']+'/g)?.map((word) => word.slice(1, -1)) ?? [];
  return [...words, ...quoted].map((word) => posix.normalize(word));
}
