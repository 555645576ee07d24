// The trust rule: a privileged value of a repository's file applies only if the user wrote it or has trusted it.
import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { getErrorMessage } from '../lib/errors.ts';
import { listFetchedChanges } from '../platform/git/file-history.ts';
import { stripCredentials } from '../platform/git/git.ts';
import { listRemoteUrls, resolveCommonDir } from '../platform/git/remote.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import { TrustStore } from '../platform/home/trust-store.ts';
import type { Env } from '../platform/process/spawn.ts';
import { listValues, type PrivilegedValue, serializeValue } from './privileged.ts';
import { normalizeLineEndings } from './text-file.ts';
import type { Source } from './yaml.ts';

/** A repository's `codearmy.yaml`. Without `url`, `source.name` is its path. */
interface RepositoryFile {
  source: Source;
  url?: string;
}

/** Returns those of `values` that the user neither wrote nor has trusted, and the store that would trust them. */
export async function findUntrustedValues(
  home: HomePaths,
  repositoryFile: RepositoryFile,
  values: PrivilegedValue[],
  env: Env,
): Promise<{ untrustedValues: PrivilegedValue[]; store: TrustStore }> {
  const { source } = repositoryFile;
  const { store, file, repository } = await openTrustStore(home, repositoryFile, env);
  if (!repository) return { untrustedValues: [], store };

  const unknownValues = values.filter((value) => !store.hasValue(serializeValue(value)));
  if (!file || unknownValues.length === 0) return { untrustedValues: unknownValues, store };

  const untrustedValues = await listFetchedChanges(file, source.text, repository.remotes.length > 0, env).then(
    (changes) => {
      const hasValue = createValueMatcher();
      return unknownValues.filter((value) =>
        changes.some(
          ({ text, parentTexts }) => hasValue(text, value) && !parentTexts.some((old) => hasValue(old, value)),
        ),
      );
    },
    // Without a readable history, no value is known to be the user's.
    () => unknownValues,
  );
  // Reflogs expire and forges squash commits, so the user's own values are stored too. A dry run creates no home.
  const ownValues = unknownValues.filter((value) => !untrustedValues.includes(value));
  if (repository.remotes.length > 0 && existsSync(home.secrets)) await store.addValues(ownValues.map(serializeValue));
  return { untrustedValues, store };
}

export async function openTrustStore(home: HomePaths, { source, url }: RepositoryFile, env: Env) {
  if (url) return { store: new TrustStore(home, url), repository: { remotes: [url] } };
  // A symlink's content is its target's, so the target's history is checked.
  const file = realpathSync.native(source.name);
  const repository = await identifyRepository(dirname(file), env);
  return { store: new TrustStore(home, repository?.id ?? file), file, repository };
}

/** Linked worktrees share an id. Another project cloned to the same path gets another. Undefined outside git. */
async function identifyRepository(directory: string, env: Env) {
  try {
    const [commonDirectory, remotes] = await Promise.all([
      resolveCommonDir(directory, env),
      listRemoteUrls(directory, env),
    ]);
    return { id: [commonDirectory, ...remotes.slice(0, 1).map(stripCredentials)].join(' '), remotes };
  } catch (error) {
    return getErrorMessage(error).includes('not a git repository') ? undefined : { id: directory, remotes: [] };
  }
}

/** Returns a test of whether a version of the file holds a value. Each version is parsed once. */
function createValueMatcher(): (text: string, value: PrivilegedValue) => boolean {
  const versions = new Map<string, Set<string> | undefined>();
  return (text, value) => {
    if (!versions.has(text)) versions.set(text, tryParseValues(text));
    // Correcting a syntax error does not make the user the author of the values beside it.
    return versions.get(text)?.has(serializeValue(value)) ?? value.path.every((key) => text.includes(key));
  };
}

function tryParseValues(text: string): Set<string> | undefined {
  try {
    return new Set(listValues({ name: '', text: normalizeLineEndings(text) }).map(serializeValue));
  } catch {
    return undefined;
  }
}
