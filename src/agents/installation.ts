import { execFile } from 'node:child_process';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import which from 'which';
import type * as z from 'zod';
import { lazyRequire } from '../platform/lazy-require.ts';
import type { Env } from '../platform/process/spawn.ts';

const PROBE_TIMEOUT_MS = 5000;
const MAX_PROBE_BYTES = 16 * 2 ** 20;

export const isInstalled = async (program: string, env: Env): Promise<boolean> =>
  (await which(program, { path: env.PATH || '/usr/bin:/bin', nothrow: true })) !== null;

/** Runs `program` outside any repository, and returns what it printed within `timeoutMs`. */
export function probeCli(
  program: string,
  args: string[],
  env: Env,
  timeoutMs = PROBE_TIMEOUT_MS,
): Promise<{ stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const options = {
      env,
      cwd: '/',
      timeout: timeoutMs,
      maxBuffer: MAX_PROBE_BYTES,
      killSignal: 'SIGKILL',
    } as const;
    execFile(program, args, options, (_error, stdout, stderr) => resolve({ stdout, stderr })).stdin?.end();
  });
}

export const parseCommentedJson = (text: string): unknown => lazyRequire('json5').parse(text);

/**
 * Reads a CLI's settings `file`. A missing or invalid file is treated as empty, because the CLI reports that itself.
 */
export async function readSettings<T>(file: string, parse: (text: string) => unknown, schema: z.ZodType<T>) {
  try {
    return schema.parse(parse(new TextDecoder().decode(await readFile(file))));
  } catch {
    return schema.parse({});
  }
}

/**
 * Returns the paths that must be read-only in a CLI's `home`, which is otherwise writable for logins and sessions:
 * `loadedEntries`, and any script or profile. Only existing paths can be protected, so missing entries are created,
 * with the given content or, for null, as directories.
 */
export async function prepareReadOnlyHomePaths(
  home: string,
  loadedEntries: Record<string, string | null>,
): Promise<string[]> {
  await mkdir(home, { recursive: true, mode: 0o700 });
  const existingNames = await readdir(home);
  for (const [name, content] of Object.entries(loadedEntries)) {
    if (existingNames.includes(name)) continue;
    const path = join(home, name);
    // Fails if a concurrent call has created `path`, or if `home` is read-only.
    await (content === null ? mkdir(path) : writeFile(path, content, { flag: 'wx', mode: 0o600 })).catch(() => {});
  }
  const scriptNames = existingNames.filter((name) => /\.(md|toml|sh|py|[cm]?js)$/.test(name));
  return [...new Set([...Object.keys(loadedEntries), ...scriptNames])].map((name) => join(home, name));
}
