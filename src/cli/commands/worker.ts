import { getHostName } from '../../config/hosts.ts';
import { getHomePaths } from '../../platform/home/paths.ts';
import { deriveSharedKey } from '../../platform/temporal/shared-key.ts';
import { runService } from '../../service/serve.ts';
import { printProgress } from '../view/wrap.ts';

export async function runWorkerCommand(): Promise<void> {
  const home = getHomePaths();
  printProgress(`Serving ${home.root}. Ctrl-C stops the service and leaves its agents running.`);
  if (deriveSharedKey('name')) printProgress(`Working with the other hosts that have this key, as ${getHostName()}.`);
  await runService(home, () => import('../operations.ts'));
}
