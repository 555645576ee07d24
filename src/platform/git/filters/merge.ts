import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readTextIfExists } from '../../fs/files.ts';
import { quoteShellArgument } from '../../process/quote.ts';
import type { ExecResult } from '../../process/spawn.ts';
import type { GitSettings } from '../environment.ts';
import { formatErrorOutput } from '../git.ts';
import { readMergeDrivers } from '../merge-attributes.ts';
import type { Clone } from '../types.ts';
import { escapePlaceholders, getFilterPaths, getFilterSettings, hasFilterDrivers } from './drivers.ts';
import { withScratchTree } from './scratch-tree.ts';
import { MERGE_ATTRIBUTE_OVERRIDE } from './scripts.ts';

/**
 * Calls `merge` with a working directory and `settings`, extended so that `merge-tree` follows the attributes of `ours`,
 * and merges filtered files in their smudged form. `ours` and `theirs` also label conflict markers. Rejects if a filter
 * fails.
 */
export async function withFilteredMerge(
  clone: Clone,
  { ours, theirs }: { ours: string; theirs: string },
  settings: GitSettings,
  merge: (cwd: string, settings: GitSettings) => Promise<ExecResult>,
): Promise<ExecResult> {
  const drivers = readMergeDrivers(clone);
  if (!hasFilterDrivers(clone)) {
    if (!drivers) return merge(clone.dir, settings);
    return withScratchTree(clone, ours, ({ workTree, options }) =>
      merge(workTree, {
        ...settings,
        config: { ...settings.config, ...options.config, ...drivers },
        variables: { ...options.variables, CODEARMY_OURS: ours, CODEARMY_THEIRS: theirs },
      }),
    );
  }
  return withScratchTree(clone, ours, async ({ directory, workTree }) => {
    const failureFile = join(directory, 'failed');
    const { config, variables } = getFilterSettings(clone);
    const driver = `sh ${escapePlaceholders(quoteShellArgument(getFilterPaths(clone).mergeDriver))} %O %A %B %P`;
    const exited = await merge(clone.dir, {
      ...settings,
      config: {
        ...settings.config,
        ...config,
        ...toNestedDriverConfig(drivers),
        'merge.default': 'codearmy',
        'merge.codearmy.driver': driver,
      },
      variables: {
        ...variables,
        CODEARMY_ATTRIBUTES_TREE: workTree,
        CODEARMY_ATTRIBUTES_GIT_DIR: drivers ? await createAttributesGitDir(clone, directory) : '',
        CODEARMY_MERGE_FAILURE: failureFile,
        CODEARMY_OURS: ours,
        CODEARMY_THEIRS: theirs,
      },
    });
    if (existsSync(failureFile)) throw new Error(`A git filter failed during a merge: ${formatErrorOutput(exited)}`);
    return exited;
  });
}

/** What git's placeholders mean when `MERGE_DRIVER`, rather than git, calls a driver. */
const NESTED_PLACEHOLDERS: Record<string, string> = {
  '%O': '../ancestor',
  '%A': '../ours',
  '%B': '../theirs',
  '%P': '"$1"',
  '%L': '7',
  '%S': 'base',
  '%X': '"$CODEARMY_OURS"',
  '%Y': '"$CODEARMY_THEIRS"',
  '%%': '%',
};

/** Renames each `merge.NAME.driver` to the `codearmy.NAME.merge` that `MERGE_DRIVER` reads. */
const toNestedDriverConfig = (drivers: Record<string, string> = {}): Record<string, string> =>
  Object.fromEntries(
    Object.entries(drivers).map(([key, command]) => [
      key.replace(/^merge\.(.*)\.driver$/, 'codearmy.$1.merge'),
      command.replace(/%./g, (placeholder) => NESTED_PLACEHOLDERS[placeholder] ?? placeholder),
    ]),
  );

/** Creates an empty repository in `directory` that has the clone's local attributes, without their override. */
async function createAttributesGitDir(clone: Clone, directory: string): Promise<string> {
  const gitDir = join(directory, 'attributes.git');
  for (const name of ['info', 'objects', 'refs']) await mkdir(join(gitDir, name), { recursive: true });
  const attributes = readTextIfExists(join(clone.dir, 'info', 'attributes')) ?? '';
  await writeFile(join(gitDir, 'HEAD'), 'ref: refs/heads/main\n');
  await writeFile(join(gitDir, 'info', 'attributes'), attributes.replace(MERGE_ATTRIBUTE_OVERRIDE, '\n'));
  return gitDir;
}
