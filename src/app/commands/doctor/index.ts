import { join, resolve } from 'node:path';
import * as z from 'zod';
import { cleanEnvironment } from '../../../agents/environment.ts';
import { findForge } from '../../../engine/forges.ts';
import type { Config } from '../../../engine/spec.ts';
import { checkForgeReadiness } from '../../../integrations/forge/readiness.ts';
import { findCallerToken } from '../../../integrations/forge/token.ts';
import { checkCluster } from '../../../integrations/jobs/slurm/check.ts';
import { KINDS } from '../../../kinds/index.ts';
import { getErrorMessage } from '../../../lib/errors.ts';
import { validateGitInstallation } from '../../../platform/git/git.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { validateSandbox } from '../../../platform/sandbox/index.ts';
import { findTemporal } from '../../../platform/temporal/binary.ts';
import { resolveInstalledAgents, validatePsInstalled } from '../../../runtime/launch/preflight.ts';
import type { LaunchContext } from '../../../runtime/launch/prepared-run.ts';
import { loadTrustedSettings } from '../../../runtime/launch/trust.ts';
import { type CallerContext, parseInput } from '../../context.ts';
import { describeUnresponsiveProcess } from '../../service-control/health.ts';
import { readServiceInfo } from '../../service-control/info.ts';
import { findWorkingTreeRoot } from '../init-project.ts';
import { type AgentCheck, checkAgents } from './agents.ts';
import { checkChats } from './chat.ts';
import { checkCommands } from './commands.ts';
import { callAgents } from './live.ts';

interface Finding {
  name: string;
  ok: boolean;
  detail: string;
}

export const RunDoctorInput = z.object({ live: z.boolean().default(false) });

/** `ok` is false if a run could not start its work, or a cluster would accept no job. Only `live` calls a model. */
export async function runDoctor(
  caller: CallerContext,
  input: z.input<typeof RunDoctorInput>,
  confirmTrust?: LaunchContext['confirmTrust'],
) {
  const { live } = parseInput(RunDoctorInput, input);
  const env = cleanEnvironment(caller.env);
  const gitError = await validateGitInstallation(env);
  const root = gitError ? undefined : await findWorkingTreeRoot(caller);
  const psError = await validatePsInstalled(env);
  const checks = [
    createFinding('git', gitError, 'supported version'),
    createFinding('ps', psError, 'found'),
    ...(await checkConfiguration(caller, root, env, { live, hasTools: !gitError && !psError, confirmTrust })),
    await checkTemporal(caller),
  ];
  return { ok: checks.every((check) => check.ok), checks };
}

const createFinding = (name: string, errorMessage: string | undefined, successDetail: string): Finding => ({
  name,
  ok: !errorMessage,
  detail: errorMessage ?? successDetail,
});

async function checkConfiguration(
  caller: CallerContext,
  root: string | undefined,
  env: Env,
  { live, hasTools, confirmTrust }: { live: boolean; hasTools: boolean } & Pick<LaunchContext, 'confirmTrust'>,
): Promise<Finding[]> {
  const { home } = caller;
  const directory = root ?? caller.cwd;
  const projectFile = { path: join(directory, 'codearmy.yaml'), required: false };
  try {
    const settings = await loadTrustedSettings(
      { home, env, resolvePath: (path) => resolve(caller.cwd, path), confirmTrust },
      { kinds: KINDS, projectFile, flags: {}, objective: '' },
    );
    const { config, notes } = await resolveInstalledAgents(settings, env);
    const sandboxError = config.sandbox ? await validateSandbox(env) : undefined;
    const context = { home, config, directory, env };
    const canStart = hasTools && !sandboxError;
    const agents = await checkAgents(context, canStart);
    return [
      createFinding('configuration', undefined, ['valid.', ...notes].join(' ')),
      ...agents.map(createAgentFinding),
      createFinding('sandbox', sandboxError, config.sandbox ? 'works' : 'turned off'),
      ...(root ? [await checkCommands(root, settings, env)] : []),
      ...(live && canStart ? await callAgents(context, agents) : []),
      ...(await checkClusters(config, env)),
      ...(await checkForge(caller, config)),
      ...(await checkChats(caller, config)),
    ];
  } catch (error) {
    return [createFinding('configuration', getErrorMessage(error), '')];
  }
}

const createAgentFinding = ({ role, spec, billing, error }: AgentCheck): Finding =>
  createFinding(role, error, `${[spec.agent, spec.model].filter(Boolean).join(' ')}; billing: ${billing}`);

function checkClusters({ resources = {} }: Config, env: Env): Promise<Finding[]> {
  return Promise.all(
    Object.entries(resources).flatMap(([name, cluster]) =>
      cluster.kind === 'slurm'
        ? checkCluster({ cluster, env }).then(({ errorMessage, detail }) => createFinding(name, errorMessage, detail))
        : [],
    ),
  );
}

async function checkForge({ env }: CallerContext, config: Config): Promise<Finding[]> {
  const forge = findForge(config);
  if (!forge) return [];
  try {
    const { state, detail, warning } = await checkForgeReadiness(forge, await findCallerToken(forge, env), env);
    return [{ name: forge.id, ok: state === 'ready', detail: warning ? `${detail}. ${warning}` : detail }];
  } catch (error) {
    return [{ name: forge.id, ok: false, detail: getErrorMessage(error) }];
  }
}

async function checkTemporal({ home, env }: CallerContext): Promise<Finding> {
  const address = env.TEMPORAL_ADDRESS;
  const unresponsive = await describeUnresponsiveProcess(home, address);
  if (unresponsive) return createFinding('temporal', unresponsive, '');
  const info = await readServiceInfo(home);
  if (info) return createFinding('temporal', undefined, `the service is up, with Temporal at ${info.address}`);
  if (!address) {
    const binary = await findTemporal(env);
    return createFinding('temporal', undefined, binary ?? 'not installed yet; the first run downloads it');
  }
  try {
    const { connectToExternalServer } = await import('../../../platform/temporal/external-server.ts');
    const { connection } = await connectToExternalServer(address);
    await connection.close();
    return createFinding('temporal', undefined, `${address} responds`);
  } catch (error) {
    return createFinding('temporal', getErrorMessage(error), '');
  }
}
