// Despite `--pure` and OPENCODE_DISABLE_PROJECT_CONFIG, OpenCode imports the plugins of the user and the repository in
// the background. It imports them one at a time, those of OPENCODE_CONFIG_DIR first, so a plugin there that never
// finishes loading keeps the others from running.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { getErrorCode } from '../../lib/errors.ts';
import { listDirectory } from '../../platform/fs/files.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getDirectories } from './settings.ts';

const BARRIER_SOURCE = 'await new Promise(() => {});\n';
const UNLINKED_ENTRY = /^(plugins?|\.gitignore|node_modules|package(-lock)?\.json)$/;

/** The parent of every barrier directory. An agent must not write to it. */
export const getBarrierRoot = (env: Env) => join(getDirectories(env).state, 'codearmy');

/** Returns a value for OPENCODE_CONFIG_DIR, with the barrier and with links to what the user's own value provided. */
export function prepareBarrierDirectory(env: Env): string {
  const source = env.OPENCODE_CONFIG_DIR || getDirectories(env).config;
  const directory = join(getBarrierRoot(env), hash('sha256', source).slice(0, 12));
  const barrierFile = join(directory, 'plugins', 'barrier.js');
  if (!existsSync(barrierFile)) {
    mkdirSync(join(directory, 'plugins'), { recursive: true });
    writeFileSync(join(directory, '.gitignore'), '');
    writeFileAtomic.sync(barrierFile, BARRIER_SOURCE);
  }
  // OpenCode reads the default directory in any case, except for its instructions.
  const names = listDirectory(source).filter((name) =>
    env.OPENCODE_CONFIG_DIR ? !UNLINKED_ENTRY.test(name) : name === 'AGENTS.md',
  );
  for (const name of names) {
    try {
      symlinkSync(join(source, name), join(directory, name));
    } catch (error) {
      if (getErrorCode(error) !== 'EEXIST') throw error;
    }
  }
  return directory;
}
