import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { extract } from 'tar';
import which from 'which';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { createHttpClient, describeNetworkError } from '../http.ts';
import { withLock } from '../process/mutex.ts';
import type { Env } from '../process/spawn.ts';
import { RELEASE, type Release } from './release.ts';

interface InstallOptions {
  onProgress?: (message: string) => void;
  release?: Release;
}

const PLATFORM = `${process.platform}-${process.arch}`;

/** Installs the Temporal CLI atomically in `directory`, and returns its path. */
export function installTemporal(
  directory: string,
  { onProgress, release = RELEASE }: InstallOptions = {},
): Promise<string> {
  const binary = join(directory, 'temporal');
  const staging = join(directory, 'staging');
  const clearStaging = () => rm(staging, { recursive: true, force: true });
  const reportSource = (source: string) =>
    onProgress?.(`Downloading the Temporal CLI ${release.version} from ${source} into ${directory} (first use only)`);

  return withLock(join(directory, 'installing'), async () => {
    if (existsSync(binary)) return binary;
    await clearStaging();
    try {
      // conda-forge has no build for Intel Macs.
      const hasMicromamba = PLATFORM !== 'darwin-x64' && (await which('micromamba', { nothrow: true }));
      await rename(
        await (hasMicromamba ? installFromConda : installFromRelease)(staging, release, reportSource),
        binary,
      );
      return binary;
    } catch (error) {
      throw new InputError(
        `Could not install the Temporal CLI: ${getErrorMessage(error)}\n` +
          'Put `temporal` on PATH (see https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS to a running server.',
      );
    } finally {
      await clearStaging();
    }
  });
}

async function installFromConda(
  staging: string,
  { version }: Release,
  reportSource: (source: string) => void,
): Promise<string> {
  reportSource('conda-forge');
  await execa`micromamba create --yes --quiet --prefix ${staging} --channel conda-forge temporalio-cli=${version}`;
  return join(staging, 'bin', 'temporal');
}

async function installFromRelease(
  staging: string,
  release: Release,
  reportSource: (source: string) => void,
): Promise<string> {
  const archive = release.archives[PLATFORM];
  if (!archive) throw new Error(`there is no release for ${PLATFORM}`);
  const url = `${release.url}/v${release.version}/temporal_cli_${release.version}_${archive.platform}.tar.gz`;
  reportSource(url);
  const response = await createHttpClient(
    url,
    process.env as Env,
    'follow',
  )(url, {}).catch((error) => {
    throw new Error(`${url} cannot be reached (${describeNetworkError(error)})`);
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const bytes = Buffer.from(await response.arrayBuffer());
  if (hash('sha256', bytes) !== archive.sha256) {
    throw new Error(`${url} does not have the expected checksum`);
  }
  const file = join(staging, 'release.tar.gz');
  await mkdir(staging);
  await writeFile(file, bytes);
  await extract({ file, cwd: staging, strict: true, preserveOwner: false }, ['temporal']);
  return join(staging, 'temporal');
}
