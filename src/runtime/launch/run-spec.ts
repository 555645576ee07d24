import * as z from 'zod';
import { resolveAgentProgramPaths } from '../../config/agent-programs.ts';
import type { RoleDefaults, Settings } from '../../config/config.ts';
import { readInstructions, resolveInstructionsFile } from '../../config/instructions.ts';
import { BaseRunSpec, type Kind, RECORD_FORMAT, type RunSpec } from '../../engine/spec.ts';
import { InputError } from '../../lib/errors.ts';
import { getFirstLine, toTitle } from '../../lib/text.ts';
import { validateGitInstallation } from '../../platform/git/git.ts';
import { listNewRunSecrets, maskText } from '../../store/secrets.ts';
import { applyForgeOptions, type ForgeOptions } from './forge.ts';
import { resolveInstalledAgents } from './preflight.ts';
import type { LaunchContext, PreparedRun } from './prepared-run.ts';
import { type RepoOptions, resolveRepos } from './repos.ts';
import { getResultBranch, resolveRunId } from './run-id.ts';
import { usePricedDefaults } from './unpriced.ts';
import { checkUnusedSettings } from './unused-settings.ts';

/** The input that every kind of run takes. */
export const StartInput = z
  .object({
    id: z.string(),
    base: z.string(),
    budget: z.number(),
    config: z.string(),
    issue: z.string(),
    pr: z.boolean(),
    dryRun: z.boolean(),
  })
  .partial();

interface StartOptions extends RepoOptions, ForgeOptions {
  id?: string;
  title?: string;
  constraint?: string[];
  /** The spec of the run that this one continues. */
  previousSpec?: RunSpec;
  approvePlan?: boolean;
  allowRedBase?: boolean;
}

interface RunDefinition extends RoleDefaults {
  kind: Kind;
  /** Overrides the roles' agents, before a substitute is chosen for a missing CLI. */
  overrideRoles?(settings: Settings): Settings;
}

/** Builds a spec from the shared `options` and the configuration. Writes nothing to the home. */
export async function buildRunSpec(
  context: LaunchContext,
  definition: RunDefinition,
  options: StartOptions,
): Promise<Pick<PreparedRun, 'spec' | 'stagedClones'>> {
  const { home, env, secretEnv, resolvePath } = context;
  const { kind, objective } = definition;
  assertNonEmptyOptions(options, ['repo', 'base', 'config']);
  const gitError = await validateGitInstallation(env);
  if (gitError) throw new InputError(gitError);
  const { settings, repos } = await resolveRepos(context, options, definition);

  const secrets = listNewRunSecrets(secretEnv, settings.config, repos);
  // Masked, because the title and the id derived from it appear in chat messages and branch names.
  const title = toTitle(maskText(options.title ?? getFirstLine(objective), secrets));
  const sourcePaths = repos.map(({ source }) => source);
  const id = await resolveRunId(home, options.id, title, sourcePaths, env);
  const installed = await resolveInstalledAgents(definition.overrideRoles?.(settings) ?? settings, env);
  const { config, notes } = await usePricedDefaults(installed.config, env);
  const forgeInputs = { settings: { config, layers: settings.layers }, repos };
  const dirtyRepos = repos.filter(({ origin }) => origin.dirty);
  const instructions = [];
  for (const repo of repos) {
    const file = await resolveInstructionsFile(home, repo, env);
    const text = readInstructions(file);
    if (text)
      instructions.push({ repo: repo.name, file, text: maskText(text, listNewRunSecrets(secretEnv, config, repos)) });
  }
  const spec = BaseRunSpec.parse({
    format: RECORD_FORMAT,
    id,
    kind,
    title: title || id,
    objective,
    constraints: options.constraint ?? [],
    instructions: instructions.length > 0 ? instructions : undefined,
    config: await applyForgeOptions(context.forges, forgeInputs, options, options.previousSpec?.config),
    approvePlan: options.approvePlan ?? false,
    allowRedBase: options.allowRedBase ?? false,
    repos: repos.map((repo) => ({ ...repo, branch: getResultBranch(id) })),
    notes: [
      ...installed.notes,
      ...notes,
      ...dirtyRepos.map(
        ({ name }) => `${name} has uncommitted changes. They are left alone: the run starts from the last commit.`,
      ),
    ],
  });
  const stagedClones = new Map(repos.map(({ name, origin }) => [name, origin.stagedClone]));
  const resolvedSpec = inheritPreviousSpec(resolveAgentProgramPaths(spec), options.previousSpec);
  return {
    spec: checkUnusedSettings(
      context.kinds,
      resolvedSpec,
      settings.layers,
      definition,
      options.config && resolvePath(options.config),
    ),
    stagedClones,
  };
}

/** A continued run keeps the id, base and branch of `previousSpec`, and takes its path and commands from `spec`. */
function inheritPreviousSpec(spec: RunSpec, previousSpec: RunSpec | undefined): RunSpec {
  if (!previousSpec) return spec;
  const [previousRepo] = previousSpec.repos;
  const [{ source, setup, detectsSetup, verify, optional, omitted, projectChecks, copy }] = spec.repos;
  // The baseline step has run already, so an optional command that it did not try is left out.
  const isKept = (command: string) =>
    !optional?.includes(command) || previousRepo.setup.includes(command) || previousRepo.verify.includes(command);
  const commands = { setup: setup.filter(isKept), detectsSetup, verify: verify.filter(isKept), optional, omitted };
  return { ...spec, id: previousSpec.id, repos: [{ ...previousRepo, source, ...commands, projectChecks, copy }] };
}

/** Throws if one of `flags` is empty: an unset shell variable must not select a default, such as a paid planner. */
export function assertNonEmptyOptions<Options>(options: Options, flags: (keyof Options & string)[]): void {
  const emptyFlag = flags.find((flag) => [options[flag]].flat().some((value) => value === ''));
  if (emptyFlag) throw new InputError(`--${emptyFlag} is empty. Give it a value, or leave it out.`);
}
