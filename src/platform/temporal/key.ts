import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getErrorCode, InputError } from '../../lib/errors.ts';
import { createHome } from '../home/create.ts';
import type { HomePaths } from '../home/paths.ts';

const KEY_BYTES = 32;
const cachedKeys = new Map<string, Buffer>();

/** The secret key of `home`, created on first use and cached for the lifetime of the process. */
export function getHomeKey(home: HomePaths): Buffer {
  const file = join(home.secrets, 'payload.key');
  const cached = cachedKeys.get(file);
  if (cached) return cached;
  if (!existsSync(file)) createKey(home, file);
  const key = readFileSync(file);
  if (key.length !== KEY_BYTES) throw new InputError(`${file} is damaged. Delete it, and a new one is made.`);
  cachedKeys.set(file, key);
  return key;
}

/** `link` creates `file` atomically, and fails for all but the first of several concurrent processes. */
function createKey(home: HomePaths, file: string): void {
  createHome(home);
  const tempFile = `${file}.${randomUUID()}`;
  try {
    writeFileSync(tempFile, randomBytes(KEY_BYTES), { mode: 0o600, flush: true });
    linkSync(tempFile, file);
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(tempFile, { force: true });
  }
}
