import { existsSync } from 'node:fs';
import { isInstalled } from '../agents/installation.ts';
import { createStep } from '../engine/decide/step.ts';
import { getRepo } from '../engine/selectors.ts';
import type { AgentSpec } from '../engine/spec.ts';
import { isDiskFull } from '../platform/home/disk.ts';
import type { Env } from '../platform/process/spawn.ts';
import { validateSandbox } from '../platform/sandbox/index.ts';
import { inspectAgents, validateAgentSetup } from '../runtime/launch/preflight.ts';
import type { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import { runBaselineStep } from '../runtime/steps/checks.ts';
import { type KindSteps, StepContext } from '../runtime/steps/context.ts';
import { getRunClone } from '../store/clone.ts';
import type { RunRecord } from '../store/run-record.ts';
import { loadSecrets, restoreRoleEnv } from '../store/secrets.ts';
import { listRequiredSecrets } from './manifest.ts';
import type { HostCapabilities } from './snapshot-ref.ts';

/** Probes the roles, sandbox and checks of a run on this host, so that no paid call goes where it must fail. */
export async function probeHostCapabilities(
  record: RunRecord,
  kindSteps: KindSteps,
  agentSemaphore: AgentSemaphore,
  slots: number,
): Promise<HostCapabilities> {
  const env = loadSecrets(record.paths).shellEnv ?? {};
  const errorsByRole = await validateRoles(record, kindSteps, env);
  const roles = [...errorsByRole.keys()].filter((role) => !errorsByRole.get(role));
  const unavailableRoles = [...errorsByRole.keys()].filter((role) => errorsByRole.get(role));
  const causes = [...new Set(errorsByRole.values())].filter(Boolean).join(' ');
  const note = unavailableRoles.length > 0 ? `It cannot be the ${unavailableRoles.join(', ')}. ${causes}` : undefined;
  const error =
    roles.length === 0
      ? note
      : ((await validateHost(record, env)) ?? (await runBaselineChecks(record, kindSteps, agentSemaphore)));
  return error ? { slots: 0, roles: [], note: error } : { slots, roles, note };
}

/** Maps each enabled role to its error, if any. Without its fallbacks, its model would depend on the host. */
async function validateRoles(
  record: RunRecord,
  kindSteps: KindSteps,
  env: Env,
): Promise<Map<string, string | undefined>> {
  const { paths, spec } = record;
  const clones = spec.repos.map(({ name }) => getRunClone(record, name, env));
  const roles = Object.entries(restoreRoleEnv(paths, spec).config.roles).filter(
    ([role, agents]) => agents.length > 0 && !kindSteps.coordinatorRoles?.includes(role),
  );
  const getReadiness = await inspectAgents(
    roles.flatMap(([, agents]) => agents),
    env,
    paths.runtime,
  );
  const validateAgent = async (role: string, agent: AgentSpec, agentIndex: number) => {
    const missingVariables = listRequiredSecrets(role, agentIndex, agent).map(([, variable]) => variable);
    if (missingVariables.length > 0)
      return `Secrets are not sent between hosts: set ${missingVariables.join(', ')} for its worker.`;
    return getReadiness(agent)?.errorMessage ?? validateAgentSetup(agent, env, clones);
  };
  const errorsByRole = new Map<string, string | undefined>();
  for (const [role, agents] of roles) {
    const errors = await Promise.all(agents.map((agent, agentIndex) => validateAgent(role, agent, agentIndex)));
    errorsByRole.set(role, errors.find(Boolean));
  }
  return errorsByRole;
}

async function validateHost({ spec, paths }: RunRecord, env: Env): Promise<string | undefined> {
  if (isDiskFull(paths.home)) return 'Its disk is full.';
  const repo = spec.repos.find(({ copy, source }) => copy.length > 0 && !existsSync(source));
  if (repo) return `The files that \`copy\` names are not sent: put ${repo.copy.join(', ')} in ${repo.source} there.`;
  if (!(await isInstalled('ps', env))) return '`ps` is missing there. Install procps.';
  return spec.config.sandbox ? validateSandbox(env) : undefined;
}

async function runBaselineChecks(
  record: RunRecord,
  kindSteps: KindSteps,
  agentSemaphore: AgentSemaphore,
): Promise<string | undefined> {
  const { state, spec } = record;
  for (const { name, setup, verify } of spec.repos) {
    const { baseChecked, hasFailingChecks } = getRepo(state, name);
    if (!baseChecked || setup.length + verify.length === 0) continue;
    const step = {
      ...createStep(state, 'baseline', { repo: name, slot: 0 }),
      key: `run.joining-${Date.now()}.baseline`,
    };
    const { outcome } = await runBaselineStep(new StepContext(record, kindSteps, step, agentSemaphore));
    if (outcome.result !== 'done' && !hasFailingChecks) return `The setup or the checks fail there. ${outcome.note}`;
  }
  return undefined;
}
