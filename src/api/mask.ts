import { AppError } from '../lib/errors.ts';
import { getRunPaths, type HomePaths } from '../platform/home/paths.ts';
import type { Env } from '../platform/process/spawn.ts';
import { resolveRun } from '../store/find.ts';
import { extractSecrets, loadSecrets, maskText, sortLongestFirst } from '../store/secrets.ts';

const MIN_SECRET_LINE_LENGTH = 32;

type Mask = (text: string) => string;

/** Each mask covers `tokens`, the secrets in `env`, and those of the run `id`, if it is given. */
export function createMaskFactory(home: HomePaths, env: Env, tokens: string[] = []): (id?: string) => Mask {
  const sessionSecrets = [...tokens, ...extractSecrets([env])];
  return (id) => {
    const runSecrets = id === undefined ? [] : listRunSecrets(home, id);
    const secrets = sortLongestFirst([...sessionSecrets, ...runSecrets].flatMap(addLines));
    return (text) => maskText(text, secrets);
  };
}

/** An `id` that matches no single run has no secrets, so the error that reports it can be masked too. */
function listRunSecrets(home: HomePaths, id: string): string[] {
  try {
    return loadSecrets(getRunPaths(home, resolveRun(home, id))).values;
  } catch (error) {
    if (error instanceof AppError && ['run_not_found', 'invalid_input'].includes(error.code)) return [];
    throw error;
  }
}

/** A patch prefixes each line, so a secret of several lines is also masked line by line. */
const addLines = (secret: string): string[] => [
  secret,
  ...secret.split('\n').filter((line) => line.length >= MIN_SECRET_LINE_LENGTH),
];

export const serializeMasked = (value: unknown, mask: Mask): string =>
  JSON.stringify(value, (_, item) => (typeof item === 'string' ? mask(item) : item));
