import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import which from 'which';
import { RELEASE } from './release.ts';

const getCacheDirectory = (): string => join(envPaths('codearmy', { suffix: '' }).cache, `temporal-${RELEASE.version}`);

/** The Temporal CLI on `env.PATH`, or else the one in the cache directory. */
export async function findTemporal(env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const path = [env.PATH, getCacheDirectory()].filter(Boolean).join(':');
  const binary = await which('temporal', { path, nothrow: true });
  return binary ? resolve(binary) : undefined;
}

export async function ensureTemporal(onProgress?: (message: string) => void, env = process.env): Promise<string> {
  return (
    (await findTemporal(env)) ?? (await import('./install.ts')).installTemporal(getCacheDirectory(), { onProgress })
  );
}
