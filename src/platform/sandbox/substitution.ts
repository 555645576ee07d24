// Implements a `Substitution` with bubblewrap: an empty directory, filled with mounts and symbolic links.
import { readlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { lstatIfExists } from '../fs/files.ts';
import type { SandboxRequest, Substitution } from './request.ts';

/** The links lead through this read-only mount, so that the directory stays read-only. */
export const SOURCE_MOUNT = '.codearmy-worktrees';

/** Hides each substituted directory, except for its preserved entries. */
export function hideSubstitutedDirectories(request: SandboxRequest): SandboxRequest {
  const { substitutions = [] } = request;
  const preserved = substitutions.flatMap(listPreservedPaths).filter((path) => !isSymbolicLink(path));
  return {
    ...request,
    hide: [...request.hide, ...substitutions.map(({ directory }) => directory)],
    visible: [...request.visible, ...preserved],
  };
}

export function buildSubstitutionFlags(substitution: Substitution): string[] {
  const { directory, source, replaced } = substitution;
  const mount = join(directory, SOURCE_MOUNT);
  const preservedLinks = listPreservedPaths(substitution).filter(isSymbolicLink);
  return [
    ...['--ro-bind', dirname(source), mount],
    ...replaced.flatMap((path) => ['--symlink', join(mount, basename(source), path), join(directory, path)]),
    ...preservedLinks.flatMap((path) => ['--symlink', readlinkSync(path), path]),
  ];
}

const listPreservedPaths = ({ directory, preserved }: Substitution): string[] =>
  preserved.map((path) => join(directory, path));

const isSymbolicLink = (path: string): boolean => lstatIfExists(path)?.isSymbolicLink() === true;
