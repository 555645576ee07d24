import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import * as z from 'zod';
import { AGENTS } from '../../../agents/index.ts';
import { describeExit, readOutputTail } from '../../../agents/output.ts';
import { validateSetup } from '../../../agents/setup.ts';
import type { Role } from '../../../engine/roles.ts';
import type { AgentSpec, Config } from '../../../engine/spec.ts';
import { getErrorMessage } from '../../../lib/errors.ts';
import { collapseWhitespace } from '../../../lib/text.ts';
import { splitNulSeparated, tryGit } from '../../../platform/git/git.ts';
import type { HomePaths } from '../../../platform/home/paths.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import { getInstallationKey, inspectAgents } from '../../../runtime/launch/preflight.ts';
import { callStandalone, type StandaloneCall } from '../../../runtime/steps/standalone-call.ts';
import { listNewRunSecrets, maskText } from '../../../store/secrets.ts';

const START_TIMEOUT_MS = 20_000;
const PROBE_TIMEOUT_MS = 60_000;
const SANDBOX_FIX = 'Check `sandbox.hide` and `sandbox.write`, or pass --no-sandbox to turn the sandbox off.';

export interface DoctorContext {
  home: HomePaths;
  config: Config;
  /** The repository's top directory, or the working directory outside one. */
  directory: string;
  env: Env;
}

export interface AgentCheck {
  role: Role;
  spec: AgentSpec;
  billing?: string;
  error?: string;
}

/** Inspects each agent of each role. If `canStart`, also starts each distinct CLI as a run would. Calls no model. */
export async function checkAgents(context: DoctorContext, canStart: boolean): Promise<AgentCheck[]> {
  const { config, env, directory } = context;
  const getReadiness = await inspectAgents(Object.values(config.roles).flat(), env, directory);
  const startErrors = new Map<string, Promise<string | undefined>>();
  const listRepositoryFiles = async () =>
    splitNulSeparated((await tryGit(directory, ['ls-files', '-z'], { env })).stdout);
  async function checkAgent(role: Role, spec: AgentSpec): Promise<AgentCheck> {
    const { errorMessage: installationError, billing } = getReadiness(spec) ?? {};
    const scope = { env: { ...env, ...spec.env }, checkout: directory, listRepositoryFiles };
    const errorMessage = installationError ?? (await validateSetup(AGENTS[spec.agent], spec, scope));
    if (errorMessage || !canStart) return { role, spec, billing, error: errorMessage };
    // A probe also runs the rest of `command`, and selects `model`.
    const probedFields = AGENTS[spec.agent].canProbe ? JSON.stringify([spec.command, spec.model]) : '';
    const key = getInstallationKey(spec) + probedFields;
    if (!startErrors.has(key)) startErrors.set(key, findStartError(context, role, spec).catch(getErrorMessage));
    const error = await startErrors.get(key);
    return { role, spec, billing, error: error && redactSecrets(context, error) };
  }
  return Promise.all(
    Object.entries(config.roles).flatMap(([role, specs]) => specs.map((spec) => checkAgent(role, spec))),
  );
}

export const redactSecrets = ({ env, config }: DoctorContext, text: string): string =>
  maskText(text, listNewRunSecrets(env, config, []));

/** A call of `spec` with the sandbox, the environment and the program that a run in `context.directory` would use. */
export function buildDoctorCall(context: DoctorContext, role: Role, spec: AgentSpec): StandaloneCall {
  const { home, config, directory, env } = context;
  const [program, ...args] = spec.command ?? [];
  const command = program?.includes('/') ? [resolve(directory, program), ...args] : spec.command;
  return {
    scope: { paths: { home }, spec: { config, repos: [{ source: directory, isUrl: false }] } },
    runId: 'doctor',
    role,
    spec: { ...spec, command },
    shellEnv: env,
    prompt: '',
    reply: z.object({ ok: z.boolean() }),
    limits: { totalMs: START_TIMEOUT_MS },
  };
}

function findProbeError(context: DoctorContext, role: Role, spec: AgentSpec): Promise<string | undefined> {
  const request = {
    ...buildDoctorCall(context, role, spec),
    isProbe: true,
    limits: { totalMs: PROBE_TIMEOUT_MS },
    checkout: findRequiredCheckout(context, spec),
  };
  return callStandalone(request, async (call, output, { terminationReason }) => {
    if (output.exit === 0) return undefined;
    if (terminationReason === 'timeout')
      return `\`${spec.command?.join(' ')}\` did not answer in ${PROBE_TIMEOUT_MS / 1000} s. Check the role's \`command\`.`;
    const { exitReason } = await AGENTS[spec.agent].read(call, output);
    return collapseWhitespace('message' in exitReason ? exitReason.message : describeExit(output.exit));
  });
}

/** A command such as `node tools/agent.js` needs the repository's files. */
export function findRequiredCheckout({ directory }: DoctorContext, spec: AgentSpec): string | undefined {
  const args = spec.command ? [...spec.command.slice(1), ...spec.args] : [];
  return args.some((arg) => arg && !isAbsolute(arg) && existsSync(join(directory, arg))) ? directory : undefined;
}

async function findStartError(context: DoctorContext, role: Role, spec: AgentSpec): Promise<string | undefined> {
  if (AGENTS[spec.agent].canProbe) return findProbeError(context, role, spec);
  const { config } = context;
  const location = config.sandbox ? ' in the sandbox' : '';
  const fix = config.sandbox ? SANDBOX_FIX : 'Install it again.';
  const findError = (command: string[], sandbox = config.sandbox) =>
    callStandalone(
      { ...buildDoctorCall({ ...context, config: { ...config, sandbox } }, role, spec), command },
      async (_call, { exit, stdoutFile, stderrFile }, { terminationReason }) => {
        if (exit === 0) return undefined;
        const cause =
          terminationReason === 'timeout' ? `did not exit in ${START_TIMEOUT_MS / 1000} s` : describeExit(exit);
        const output = collapseWhitespace(readOutputTail(stderrFile) || readOutputTail(stdoutFile));
        return `\`${command.join(' ')}\` ${cause}${location}${output && ` (${output})`}.`;
      },
    );

  const { loginStatusArgs } = AGENTS[spec.agent];
  if (!loginStatusArgs) {
    // Starting an unknown program could cost money, so it is only looked up.
    const [program = ''] = buildDoctorCall(context, role, spec).spec.command ?? [];
    const error = await findError(['/bin/sh', '-c', 'test -x "$(command -v "$0")"', program]);
    return error && `${program} cannot be executed${location}. ${fix}`;
  }
  // Unlike `--version`, the status command loads the CLI's settings and its login.
  const statusCommand = [spec.agent, ...loginStatusArgs];
  const [versionError, statusError] = await Promise.all([
    findError([spec.agent, '--version']),
    config.sandbox ? findError(statusCommand) : undefined,
  ]);
  if (versionError) return `${versionError} ${fix}`;
  // With a key or a provider that needs no login, the status command fails outside the sandbox too.
  return statusError && !(await findError(statusCommand, false)) ? `${statusError} ${fix}` : undefined;
}
