import { InputError } from '../../lib/errors.ts';
import { validateId } from '../../lib/ids.ts';
import { validateNewBranches } from '../../platform/git/source.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { createIdTakenError, isRunIdAvailable } from './claim.ts';

const MAX_WORD_COUNT = 4;
const MAX_SUFFIX = 200;

export const getResultBranch = (id: string): string => `codearmy/${id}`;

/** Returns `requestedId`, or an id derived from `title`, that is unused in `home` and in all of `sources`. */
export async function resolveRunId(
  home: HomePaths,
  requestedId: string | undefined,
  title: string,
  sources: string[],
  env: Env,
): Promise<string> {
  const validateAvailability = async (id: string) => {
    const paths = getRunPaths(home, id);
    if (!(await isRunIdAvailable(paths))) return createIdTakenError(paths).message;
    return (await Promise.all(sources.map((source) => validateNewBranches(source, getResultBranch(id), env)))).find(
      Boolean,
    );
  };
  if (requestedId !== undefined) {
    const idError = validateId(requestedId);
    const validationError = idError ? `--id ${idError}.` : await validateAvailability(requestedId);
    if (validationError) throw new InputError(validationError);
    return requestedId;
  }

  const slug = slugifyTitle(title) || `run-${new Date().toISOString().slice(0, 10)}`;
  for (let suffix = 1; ; suffix++) {
    const id = suffix === 1 ? slug : `${slug}-${suffix}`;
    const validationError = await validateAvailability(id);
    if (!validationError) return id;
    if (suffix === MAX_SUFFIX) throw new InputError(validationError);
  }
}

/** Prefers Latin words, which are easiest to type. If `title` has none, uses its first clause in its own script. */
export function slugifyTitle(title: string): string {
  const text = title.normalize('NFKC').toLowerCase();
  const joinWords = (words: string[] | null) => words?.slice(0, MAX_WORD_COUNT).join('-') ?? '';
  if (/[a-z]/.test(text)) return joinWords(text.match(/[a-z0-9]+/g)).slice(0, 40);
  const [clause = ''] = text.match(/[\p{L}\p{N}][^,.;:!?。]*/u) ?? [];
  return [...joinWords(clause.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu))].slice(0, 16).join('').replace(/-$/, '');
}
