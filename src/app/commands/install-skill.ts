import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { CallerContext } from '../context.ts';

/** The prompt-driven skill that many users have is called `codearmy`, and is left as it is. */
const SKILL_NAME = 'codearmy-cli';

/** Installs the skill in the user-level skill directories of Claude Code and Codex. */
export function installSkill({ env }: CallerContext) {
  const skill = readFileSync(new URL('../skill/SKILL.md', import.meta.url), 'utf8');
  const userHome = env.HOME || homedir();
  const roots = [env.CLAUDE_CONFIG_DIR || join(userHome, '.claude'), join(userHome, '.agents')];
  const files = roots.map((root) => join(root, 'skills', SKILL_NAME, 'SKILL.md'));
  const kept = files.flatMap((file) => {
    mkdirSync(dirname(file), { recursive: true });
    const backups = existsSync(file) && readFileSync(file, 'utf8') !== skill ? [`${file}.${Date.now()}.old`] : [];
    for (const backup of backups) renameSync(file, backup);
    writeFileSync(file, skill);
    return backups;
  });
  return { files, kept };
}
