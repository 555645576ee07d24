import { getErrorMessage } from '../../../lib/errors.ts';
import { runRemoteScript, type SlurmHost } from './host.ts';
import { buildCheckScript } from './scripts.ts';

/** Whether the cluster can be reached, has a usable workdir, and would accept a job with its `sbatch_args`. */
export async function checkCluster(host: SlurmHost): Promise<{ errorMessage?: string; detail: string }> {
  try {
    const { version: [version] = [] } = await runRemoteScript(host, buildCheckScript(host.cluster));
    return { detail: `${version} on ${host.cluster.ssh ?? 'this machine'} would accept a job` };
  } catch (error) {
    return { errorMessage: getErrorMessage(error), detail: '' };
  }
}
