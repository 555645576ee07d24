import { join } from 'node:path';
import * as z from 'zod';
import { listWebhookSecrets } from '../integrations/forge/webhook-secrets.ts';
import { ignoreErrors } from '../lib/errors.ts';
import { getModifiedTime, listDirectory } from '../platform/fs/files.ts';
import { readJson } from '../platform/fs/json-file.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import type { Env } from '../platform/process/spawn.ts';
import { extractSecrets, maskText, sortLongestFirst } from '../store/secrets.ts';

const Variables = z.record(z.string(), z.string()).default({});
/** The fields that hold secrets, in any file of `home.secrets`. */
const SecretsFile = z.object({ secrets: z.array(z.string()).default([]), tokens: Variables, env: Variables });

/**
 * Returns a function that masks the secrets of the service's environment, its webhooks and every run of `home`. It
 * reloads them when a file is added or replaced, and never throws.
 */
export function createLogRedactor(home: HomePaths): (text: string) => string {
  let secrets = sortLongestFirst(extractSecrets([process.env as Env]));
  let loadedVersion = '';
  return (text) => {
    const version = readOrSkip(() => [home.secrets, home.service].map(getModifiedTime)).join();
    if (version !== loadedVersion) secrets = sortLongestFirst([...secrets, ...listStoredSecrets(home)]);
    loadedVersion = version;
    return maskText(text, secrets);
  };
}

const listStoredSecrets = (home: HomePaths): string[] => [
  ...readOrSkip(() => listWebhookSecrets(home)).map(({ secret }) => secret),
  ...readOrSkip(() => listDirectory(home.secrets)).flatMap((name) =>
    readOrSkip(() => {
      const { secrets, tokens, env } = readJson(join(home.secrets, name), SecretsFile);
      return [...secrets, ...Object.values(tokens), ...extractSecrets([env])];
    }),
  ),
];

/** The entry being logged may be about the very file that cannot be read. */
const readOrSkip = <T>(read: () => T[]): T[] => ignoreErrors(read) ?? [];
