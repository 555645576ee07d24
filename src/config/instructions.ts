// A person's lasting instructions for a repository. The file is never in a worktree or a commit, so that no agent's
// change can reach it, and the sandbox gives no write access to either of its directories.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { RepoSpec } from '../engine/spec.ts';
import { InputError } from '../lib/errors.ts';
import { resolveCommonDir } from '../platform/git/remote.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import type { Env } from '../platform/process/spawn.ts';
import { readText } from './text-file.ts';

/** Every agent call pays for this text. */
const MAX_LENGTH = 8000;

/** A local repository keeps it in its git directory, which its worktrees share and which moves with it. */
export async function resolveInstructionsFile(
  home: HomePaths,
  { source, isUrl, name }: Pick<RepoSpec, 'source' | 'isUrl' | 'name'>,
  env: Env,
): Promise<string> {
  if (!isUrl) return join(await resolveCommonDir(source, env), 'codearmy-instructions.md');
  const digest = hash('sha256', source.replace(/\/*(\.git)?\/*$/, ''));
  return join(home.root, '.instructions', `${name}-${digest.slice(0, 12)}.md`);
}

/** Empty if `file` does not exist. */
export const readInstructions = (file: string): string =>
  existsSync(file) ? validateLength(file, readText(file, 1).trim()) : '';

/** The text of `file` with `instruction` as its last list item, unless it has that item. Writes nothing. */
export function appendInstruction(file: string, instruction: string): string {
  const text = readInstructions(file);
  const item = `- ${instruction.trim().replace(/\r?\n/g, '\n  ')}`;
  return `\n${text}\n`.includes(`\n${item}\n`) ? text : validateLength(file, `${text}\n${item}`.trim());
}

export async function writeInstructions(file: string, text: string): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, `${text}\n`);
}

function validateLength(file: string, text: string): string {
  if (text.length <= MAX_LENGTH) return text;
  throw new InputError(
    `${file}: ${text.length} characters of instructions exceed the limit of ${MAX_LENGTH}; shorten it`,
  );
}
