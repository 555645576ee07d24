import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../../../config/config.ts';
import type { Layer } from '../../../config/config-file.ts';
import type { RepoFiles } from '../../../config/repo-files.ts';
import type { RoleInheritance } from '../../../config/roles.ts';
import { normalizeLineEndings, readText } from '../../../config/text-file.ts';
import { parseAs } from '../../../config/yaml.ts';
import type { AgentSpec, Config } from '../../../engine/spec.ts';
import {
  commandListSchema,
  createObjectSchema,
  isContainedPath,
  stringListSchema,
} from '../../../lib/schema-fields.ts';
import type { LoopFlags } from '../model/spec.ts';

const TRELLIS_CONFIG_FILE = '.trellis/worktree.yaml';

const TrellisConfig = createObjectSchema(
  {
    verify: commandListSchema.default([]),
    post_create: commandListSchema.default([]),
    copy: stringListSchema
      .refine((paths) => paths.every(isContainedPath), 'must be paths inside the repository')
      .default([]),
  },
  'ignore',
);

export const LOOP_ROLE_INHERITANCE: RoleInheritance = { executor: 'executor', reviewer: 'reviewer' };

/** Converts `--agent` and `--sandbox` to a layer that overrides the configuration files. */
export function createFlagLayer({ agent: agentName, sandbox }: LoopFlags): Layer {
  const agent = agentName as AgentSpec['agent'] | undefined;
  return {
    source: { name: '--agent', text: '' },
    ...(agent && { roles: { executor: { agent }, reviewer: { agent } } }),
    ...(sandbox && { sandbox: sandbox !== 'danger-full-access' }),
  };
}

/**
 * The executor defaults to Codex. `--model` applies to each role on the executor's CLI, and disables its substitutes.
 */
export function resolveLoopRoles(settings: Settings, { model }: LoopFlags): Settings {
  const roles = { ...settings.config.roles };
  let substituteAgents = settings.substituteAgents;
  const [defaultAgent, ...fallbacks] = roles.executor ?? [];
  const [codex, ...otherSubstitutes] = substituteAgents.executor ?? [];
  if (defaultAgent && codex) {
    roles.executor = [codex, ...fallbacks];
    substituteAgents = { ...substituteAgents, executor: [defaultAgent, ...otherSubstitutes] };
  }
  for (const [role, [first, ...rest]] of model ? Object.entries(roles) : []) {
    // The model name is not valid for a checker on another CLI.
    if (!first || first.agent !== roles.executor?.[0]?.agent) continue;
    roles[role] = [{ ...first, model, modelIsDefault: undefined }, ...rest];
    substituteAgents = { ...substituteAgents, [role]: undefined };
  }
  return { ...settings, substituteAgents, config: { ...settings.config, roles } };
}

/** Applies `--search` and `--sandbox read-only`. Only Codex needs a flag for web search. */
export function applyAccessFlags(config: Config, { search, sandbox }: LoopFlags): Config {
  const enableSearch = (spec: AgentSpec): AgentSpec =>
    search && spec.agent === 'codex' ? { ...spec, args: [...spec.args, '-c', 'web_search="live"'] } : spec;
  return {
    ...config,
    parallel: 1,
    roles: Object.fromEntries(Object.entries(config.roles).map(([role, agents]) => [role, agents.map(enableSearch)])),
    sandbox: config.sandbox && sandbox === 'read-only' ? { ...config.sandbox, readOnly: true } : config.sandbox,
  };
}

/** In a local checkout the file is read from the working tree, like codearmy's own configuration. */
export async function readTrellisSettings(repo: {
  source: string;
  isUrl: boolean;
  listFiles(): Promise<RepoFiles>;
}): Promise<Settings['repoDefaults']> {
  const name = join(repo.source, TRELLIS_CONFIG_FILE);
  const text = repo.isUrl
    ? normalizeLineEndings(await (await repo.listFiles()).read(TRELLIS_CONFIG_FILE))
    : existsSync(name)
      ? readText(name, 1)
      : '';
  const { verify, post_create: setup, copy } = parseAs(TrellisConfig, { name, text });
  // A URL repository has no checkout to copy from.
  return { verify, setup: setup.length > 0 ? setup : undefined, copy: repo.isUrl ? [] : copy };
}
