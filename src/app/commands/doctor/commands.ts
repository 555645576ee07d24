import type { Settings } from '../../../config/config.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { validatePrograms } from '../../../runtime/launch/programs.ts';
import { detectWorkingTreeCommands } from '../init-project.ts';

/** Looks up the programs of the setup and the checks of the repository at `root`. Runs none of them. */
export async function checkCommands(root: string, { repoDefaults, repos }: Settings, env: Env) {
  const currentRepo = Object.values(repos).find(({ path }) => path === root);
  const detected = await detectWorkingTreeCommands(root, env);
  const setup = currentRepo?.setup ?? repoDefaults.setup ?? detected.setup;
  const configuredChecks = currentRepo?.verify ?? repoDefaults.verify;
  const verify = configuredChecks ?? detected.verify;
  const errorMessage = await validatePrograms([...setup, ...verify], env);
  const omissions = (configuredChecks ? [] : detected.omitted).flatMap(({ command, program }) =>
    program ? `\`${command}\` is left out, because \`${program}\` is not installed` : [],
  );
  const summary = errorMessage ?? (verify.join(' · ') || 'none, so a result will be unverified');
  return { name: 'checks', ok: !errorMessage, detail: [summary, ...omissions].join('; ') };
}
