import { cleanEnvironment } from '../agents/environment.ts';
import { resolveCallerPath } from '../platform/fs/caller-path.ts';
import type { LaunchContext } from '../runtime/launch/prepared-run.ts';
import { SourceCache } from '../runtime/launch/sources.ts';
import type { CallerContext } from './context.ts';

type SourceContext = Pick<LaunchContext, 'home' | 'env' | 'resolvePath' | 'sources'>;

/** Lets `work` open the repositories that `caller` names, and then removes their temporary clones. */
export async function withSources<T>(
  caller: Pick<CallerContext, 'home' | 'env' | 'cwd'>,
  work: (context: SourceContext) => Promise<T>,
): Promise<T> {
  const env = cleanEnvironment(caller.env);
  const resolvePath = (path: string) => resolveCallerPath(caller, path);
  const sources = new SourceCache(env, resolvePath);
  try {
    return await work({ home: caller.home, env, resolvePath, sources });
  } finally {
    sources.dispose();
  }
}
