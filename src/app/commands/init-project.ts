import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cleanEnvironment } from '../../agents/environment.ts';
import { isInstalled } from '../../agents/installation.ts';
import { detectCommands } from '../../config/detect/index.ts';
import { createRepoFiles } from '../../config/repo-files.ts';
import { renderStarterConfig } from '../../config/starter-config.ts';
import { InputError } from '../../lib/errors.ts';
import { runGit, splitNulSeparated, tryGit } from '../../platform/git/git.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { CallerContext } from '../context.ts';

/** Writes a starter `codearmy.yaml` in the caller's repository, with the commands that it detects. */
export async function initProject(context: CallerContext) {
  const root = await findWorkingTreeRoot(context);
  if (!root) throw new InputError('This is not a git repository. Run `codearmy init` inside the target repository.');
  const file = join(root, 'codearmy.yaml');
  if (existsSync(file)) throw new InputError(`${file} exists already, and was not changed.`);

  const detected = await detectWorkingTreeCommands(root, cleanEnvironment(context.env));
  await writeFile(file, renderStarterConfig(detected), { flag: 'wx' });
  return { file, ...detected };
}

/** Includes files that are not committed yet. */
export async function detectWorkingTreeCommands(root: string, env: Env) {
  const listing = await runGit(root, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { env });
  // A listed path may be deleted, a submodule, or outside a sparse checkout.
  const readText = (path: string) => readFile(join(root, path), 'utf8').catch(() => '');
  const files = createRepoFiles([...new Set(splitNulSeparated(listing))], readText);
  return detectCommands(files, (program) => isInstalled(program, env));
}

export async function findWorkingTreeRoot({ cwd, env }: CallerContext): Promise<string | undefined> {
  const { code, stdout } = await tryGit(cwd, ['rev-parse', '--show-toplevel'], { env: cleanEnvironment(env) });
  return code === 0 ? stdout.trimEnd() : undefined;
}
