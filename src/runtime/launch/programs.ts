import { isInstalled } from '../../agents/installation.ts';
import { listMissingPrograms } from '../../config/detect/index.ts';
import type { Env } from '../../platform/process/spawn.ts';

/** Names the programs that start `commands` and are not on `env.PATH`. */
export async function validatePrograms(commands: string[], env: Env): Promise<string | undefined> {
  const programs = await listMissingPrograms(commands, (program) => isInstalled(program, env));
  if (programs.length === 0) return undefined;
  const names = programs.map((program) => `\`${program}\``).join(', ');
  return `The setup or the checks need ${names}, which PATH lacks. Install that, or set \`setup\` and \`verify\`.`;
}
