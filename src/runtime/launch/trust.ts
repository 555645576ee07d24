import { dirname, resolve } from 'node:path';
import { type ConfigFile, loadSettings, type Settings, type SettingsInputs } from '../../config/config.ts';
import { formatKey, type PrivilegedValue, serializeValue } from '../../config/privileged.ts';
import { findUntrustedValues } from '../../config/trust.ts';
import { InputError } from '../../lib/errors.ts';
import type { HomePaths } from '../../platform/home/paths.ts';
import { quoteShellArgument } from '../../platform/process/quote.ts';
import type { Env } from '../../platform/process/spawn.ts';

export interface TrustContext {
  home: HomePaths;
  env: Env;
  /** Resolves `path` against the caller's working directory. */
  resolvePath(path: string): string;
  /** Asks the caller whether to trust `values`. Without it they are refused. */
  confirmTrust?(fileName: string, values: PrivilegedValue[]): Promise<boolean>;
}

/**
 * `loadSettings` for every command that reads a repository's own file. If that file has untrusted values, calls
 * `confirmTrust`, and unless that agrees throws before the caller can use them.
 */
export async function loadTrustedSettings(
  { home, env, resolvePath, confirmTrust }: TrustContext,
  inputs: Omit<SettingsInputs, 'homeFile'>,
): Promise<Settings> {
  const settings = loadSettings({ ...inputs, homeFile: home.config });
  const { projectFile } = inputs;
  if (!projectFile || !settings.privileged?.values.length) return settings;

  const { source, values } = settings.privileged;
  const { untrustedValues, store } = await findUntrustedValues(home, { source, url: projectFile.url }, values, env);
  if (untrustedValues.length === 0) return settings;
  if (!(await confirmTrust?.(source.name, untrustedValues))) {
    const keys = [...new Set(untrustedValues.map(formatKey))].join(', ');
    throw new InputError(
      `${source.name} has privileged values that came from a remote and are not trusted: ${keys}.\n` +
        `Read the file, then trust them with: ${formatTrustCommand(projectFile, resolve(resolvePath('.')))}`,
    );
  }
  await store.addValues(untrustedValues.map(serializeValue));
  return settings;
}

function formatTrustCommand({ path, url, base }: ConfigFile, cwd: string): string {
  const location = url ?? dirname(resolve(path));
  const options = [
    location !== cwd && `--repo ${quoteShellArgument(location)}`,
    base && `--base ${quoteShellArgument(base)}`,
  ];
  return ['codearmy trust', ...options.filter(Boolean)].join(' ');
}
