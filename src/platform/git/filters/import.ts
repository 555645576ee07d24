import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { RepoSpec } from '../../../engine/spec.ts';
import { getErrorMessage, InputError } from '../../../lib/errors.ts';
import { readTextIfExists, removePath } from '../../fs/files.ts';
import { writeJson } from '../../fs/json-file.ts';
import { quoteShellArgument } from '../../process/quote.ts';
import type { Env } from '../../process/spawn.ts';
import { getConfigDirectory, readConfigEntries } from '../config.ts';
import { runGit, runGitScript, stripCredentials, tryGit } from '../git.ts';
import { resolveCommonDir } from '../remote.ts';
import { readTrackedAttributes } from '../tracked-attributes.ts';
import type { Clone } from '../types.ts';
import {
  type DriverCommand,
  FILTERS_DIRECTORY,
  type Filters,
  formatScriptCall,
  getDisabledFilterConfig,
  getFilterPaths,
  readFilters,
} from './drivers.ts';
import { listFilteredFiles, withScratchTree } from './scratch-tree.ts';
import { buildDriverScript, type CommandKind, MERGE_ATTRIBUTE_OVERRIDE, MERGE_DRIVER } from './scripts.ts';

const DRIVER_KEYS = String.raw`^(filter\..+\.(clean|smudge|process)|diff\..+\.textconv|core\.attributesfile)$`;

/**
 * The conventional names of filters that only format a file. Many contributors never install them, and git then skips
 * them. Any other filter may encrypt, so it must be defined.
 */
const OPTIONAL_DRIVER = /^lfs$|^nb|strip|ipynb|notebook|jupyter|format|fmt|indent|prettier|^tabs?|spaces?$|^rcs/i;

export const mayEncrypt = (driver: string): boolean => !OPTIONAL_DRIVER.test(driver);

/** Takes a path in the repository. Fails unless both directions of its filter work. */
const ROUND_TRIP_SCRIPT = `git checkout-index --force -- "$1"; git hash-object -- "$1"`;

/** Takes a driver's script call. Without a sample file, only a command that cannot be found or executed is an error. */
const PROBE_SCRIPT = `eval "$1 probe" </dev/null >/dev/null || case $? in 126 | 127) exit 1 ;; esac`;

/**
 * Imports the filter drivers of the user's git configuration into the clone. A driver that is later removed there, as
 * `git-crypt lock` does, stays here and fails. Throws an `InputError` if a filter that `commit` uses cannot run.
 */
export async function importFilters(clone: Clone, commit: string): Promise<void> {
  const paths = getFilterPaths(clone);
  const { source, isUrl } = clone.repo;
  await mkdir(paths.directory, { recursive: true });
  const [entries, gitDirectory] = await Promise.all([
    readConfigEntries(getConfigDirectory(clone.repo), ['--get-regexp', DRIVER_KEYS], clone.env),
    isUrl ? undefined : resolveCommonDir(source, clone.env),
  ]);
  const config = new Map(entries);
  const localAttributes = (gitDirectory && readTextIfExists(join(gitDirectory, 'info', 'attributes'))) ?? '';
  const attributes = [await readTrackedAttributes(clone, commit), localAttributes, readUserAttributes(clone, config)];
  const referencedDrivers = new Set(attributes.join('\n').match(/(?<=^[ \t]*[^#\s].*[ \t]filter=)\S+/gm));

  const previous = readFilters(clone);
  const commands = await writeScripts(clone, config, previous.commands);
  const isDefined = (name: string) => commands.some(({ driver, kind }) => driver === name && kind !== 'textconv');
  const undefinedDriver = [...referencedDrivers].find((name) => !isDefined(name) && mayEncrypt(name));
  if (undefinedDriver) throw new InputError(formatUndefinedDriver(clone, undefinedDriver));
  const cloneAttributes = commands.length > 0 ? localAttributes + MERGE_ATTRIBUTE_OVERRIDE : localAttributes;
  if (cloneAttributes) {
    await mkdir(join(clone.dir, 'info'), { recursive: true });
    await writeFileAtomic(join(clone.dir, 'info', 'attributes'), cloneAttributes);
  }
  if (commands.length === 0) return;

  const used = [...new Set([...previous.used, ...[...referencedDrivers].filter(isDefined)])];
  const local = isUrl ? [] : await listLocalDrivers(clone);
  const filters: Filters = { commands, used, hostBound: [...new Set([...used, ...local.filter(isDefined)])] };
  await writeFileAtomic(paths.mergeDriver, MERGE_DRIVER);
  await runGit(clone.dir, ['config', 'include.path', `${FILTERS_DIRECTORY}/config`], clone);
  await writeJson(paths.manifest, filters);
  if (isUrl || gitDirectory === source) await exportCheckout(clone, filters.used.length > 0);
  if (filters.used.length > 0) await assertFiltersRun(clone, commit, filters);
}

/** Throws what `importFilters` would for a local repository, without copying its objects. */
export async function assertFiltersUsable(repo: RepoSpec, env: Env): Promise<void> {
  const clone = { dir: await mkdtemp(join(tmpdir(), 'codearmy-')), repo, env };
  try {
    await runGit('/', ['clone', '--quiet', '--bare', '--shared', '--template=', '--', repo.source, clone.dir], {
      env,
      config: { 'clone.rejectShallow': 'false' },
    });
    await importFilters(clone, repo.baseCommit);
  } catch (error) {
    // A repository that cannot be cloned is reported by a real start.
    if (error instanceof InputError) throw error;
  } finally {
    await removePath(clone.dir);
  }
}

async function listLocalDrivers(clone: Clone): Promise<string[]> {
  const args = ['config', '--local', '--includes', '--name-only', '--get-regexp', '^filter\\.'];
  return (await tryGit(clone.repo.source, args, clone)).stdout.match(/(?<=^filter\.).+(?=\.\w+$)/gm) ?? [];
}

function readUserAttributes({ env, repo }: Clone, config: Map<string, string>): string {
  const defaultFile = join(env.XDG_CONFIG_HOME || '~/.config', 'git', 'attributes');
  const file = (config.get('core.attributesfile') || defaultFile).replace(/^~(?=\/)/, () => env.HOME ?? '');
  return readTextIfExists(resolve(getConfigDirectory(repo), file)) ?? '';
}

/** Returns the commands in `config`, and those of `previous` that it no longer has. None if there is no filter. */
async function writeScripts(clone: Clone, config: Map<string, string>, previous: DriverCommand[]) {
  const configured = [...config].flatMap(([key, text]) => {
    const [, driver, kind] = /^\w+\.(.+)\.(\w+)$/.exec(key) ?? [];
    const script = `${hash('sha256', key).slice(0, 8)}.sh`;
    return driver && driver !== 'lfs' && text ? { command: { driver, kind: kind as CommandKind, script }, text } : [];
  });
  if (configured.every(({ command }) => command.kind === 'textconv')) return previous;
  for (const { command, text } of configured) {
    const file = join(getFilterPaths(clone).directory, command.script);
    await writeFileAtomic(file, buildDriverScript(command.kind, text), { mode: 0o600 });
  }
  const commands = [...previous, ...configured.map(({ command }) => command)];
  return [...new Map(commands.map((command) => [command.script, command])).values()];
}

/** Creates the trusted checkout of a source that has none: a linked worktree of the clone, at the base commit. */
async function exportCheckout(clone: Clone, withFiles: boolean): Promise<void> {
  const { checkout } = getFilterPaths(clone);
  await mkdir(join(checkout, '.git'), { recursive: true });
  if (existsSync(join(checkout, '.git', 'index'))) return;
  await writeFile(join(checkout, '.git', 'commondir'), '../../..\n');
  await writeFile(join(checkout, '.git', 'HEAD'), `${clone.repo.baseCommit}\n`);
  const options = { env: clone.env, config: getDisabledFilterConfig(clone), variables: { GIT_LFS_SKIP_SMUDGE: '1' } };
  if (withFiles) await runGit(checkout, ['read-tree', '--reset', '-u', 'HEAD'], options);
}

function assertFiltersRun(clone: Clone, commit: string, { commands, used }: Filters): Promise<void> {
  return withScratchTree(clone, commit, async (scratch) => {
    const { workTree, options } = scratch;
    const files = await listFilteredFiles(clone, scratch);
    for (const name of used) {
      const sample = files.find(({ driver }) => driver === name);
      const driverCommands = commands.filter(({ driver, kind }) => driver === name && kind !== 'textconv');
      try {
        if (sample) await runGitScript(workTree, ROUND_TRIP_SCRIPT, [sample.path], options);
        else
          for (const { script } of driverCommands)
            await runGitScript('/', PROBE_SCRIPT, [formatScriptCall(clone, script)], options);
      } catch (error) {
        const cause = getErrorMessage(error).replace(/^git failed: | (cannot fork to run )?external filter '.*/g, '');
        const source = stripCredentials(clone.repo.source);
        throw new InputError(`The git filter ${name} of ${source} cannot run (${cause}). ${formatRemedy(clone)}`);
      }
    }
  });
}

function formatUndefinedDriver(clone: Clone, driver: string): string {
  const { source, isUrl } = clone.repo;
  const cause = `${stripCredentials(source)} uses the git filter ${driver}, which git's configuration does not define`;
  const consequence = 'files would be read and committed without it';
  if (driver.startsWith('git-crypt'))
    return `${cause}: the repository is locked, and ${consequence}. ${formatRemedy(clone, 'Run `git-crypt unlock`')}`;
  const configure = isUrl ? 'git config --global' : `git -C ${quoteShellArgument(source)} config`;
  const optOut = `If it does not encrypt and you work without it, run: ${configure} ${quoteShellArgument(`filter.${driver}.clean`)} cat`;
  return `${cause}, so ${consequence}. ${formatRemedy(clone)} ${optOut}`;
}

const formatRemedy = ({ repo }: Clone, action = 'Install or unlock it'): string =>
  repo.isUrl ? `${action} in a local clone, and name that clone with --repo.` : `${action} there.`;
