import { cleanEnvironment } from '../../agents/environment.ts';
import type { RunPaths } from '../../platform/home/paths.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { saveShellEnv } from '../../store/secrets.ts';

/** The run's agents and checks get the caller's environment, not the service's. */
export const saveCallerEnvironment = (paths: RunPaths, env: NodeJS.ProcessEnv): Promise<void> =>
  saveShellEnv(paths, cleanEnvironment(env), env as Env);
