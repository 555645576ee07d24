import { homedir } from 'node:os';
import { isAbsolute, resolve } from 'node:path';
import * as z from 'zod';
import type { Role } from '../engine/roles.ts';
import { normalizeId, validateId } from '../lib/ids.ts';
import {
  commandListSchema,
  createEnumSchema,
  createListSchema,
  createNumberSchema,
  createObjectSchema,
  createRecordSchema,
  isContainedPath,
  nonEmptyStringSchema,
  optionalField,
  quoteValue,
  stringListSchema,
} from '../lib/schema-fields.ts';
import { chatShape } from './chat-config.ts';
import { commitSchema } from './commit.ts';
import { dashboardSchema } from './dashboard.ts';
import { forgeShape } from './forge.ts';
import { createHostsSchema } from './hosts.ts';
import { type KindConfigs, listSections } from './kind-config.ts';
import { pullRequestSchema } from './pull-request.ts';
import { resourceLayersSchema } from './resources.ts';
import { createRolesSchema, type RoleLayer } from './role-schema.ts';
import { createCountSchema, createToggleOrMapSchema, durationSchema, toggleSchema, usdSchema } from './values.ts';
import { createValidationError, parseAs, type Source } from './yaml.ts';

/** The values that apply when no layer sets the key. */
export const DEFAULT_SETTINGS = { parallel: 4, max_agents: 32 };
export const DEFAULT_LIMITS = {
  failures: 2,
  reworks: 2,
  plan_reworks: 3,
  rounds: 3,
  step: '2h',
  silence: '30m',
  check: '1h',
};

/** One file's settings, with absolute paths. A key that the file leaves out is absent. */
export type Layer = Omit<z.infer<ReturnType<typeof createLayerSchema>>, 'roles'> & {
  roles?: Partial<Record<Role, RoleLayer | boolean>>;
  source: Source;
  /** A project on whichever forge the other layers name. No file sets it. */
  forgeProject?: string;
};

/** Relative paths resolve against `directory`, which is undefined for a file from a URL repository. */
export const parseLayer = (
  kinds: KindConfigs,
  source: Source,
  directory: string | undefined,
  customRoles: Role[] = [],
): Layer =>
  validateLayer({ ...parseAs(createObjectSchema(createLayerShape(kinds, directory, customRoles)), source), source });

/** What `layer` sets in the section of the kind `name`. */
export const getSection = (layer: Layer, name: string): object => Reflect.get(layer, name) ?? {};

export function validateLayer(layer: Layer): Layer {
  const { source } = layer;
  const names = Object.keys(layer.repos ?? {});
  const lastByNormalizedId = new Map(names.map((name) => [normalizeId(name), name]));
  for (const name of names) {
    const duplicate = lastByNormalizedId.get(normalizeId(name));
    const error = duplicate !== name ? `must differ from ${duplicate} in more than case` : validateId(name);
    if (error) throw createValidationError(source, [{ path: ['repos', name], message: `the name ${error}` }]);
  }
  return layer;
}

export const createLayerSchema = (kinds: KindConfigs, directory: string | undefined) =>
  createObjectSchema(createLayerShape(kinds, directory));

/** `customRoles` are the roles that the run defines. None of them can be disabled. */
export function createLayerShape(kinds: KindConfigs, directory: string | undefined, customRoles: Role[] = []) {
  const path = nonEmptyStringSchema.transform((value, context) => resolveConfigPath(value, directory, context));
  const pathOrUrl = nonEmptyStringSchema.transform((value, context) =>
    URL_LIKE.test(value) ? value : resolveConfigPath(value, directory, context),
  );
  // These are absent from the type of a layer: read them with `getSection`.
  const sections = listSections(kinds).map(({ name, createSchema }) => [
    name,
    optionalField(createSchema(), `Defaults for ${name} files.`),
  ]);
  const repo = createObjectSchema({
    path: optionalField(pathOrUrl, 'Directory or URL of the repository.'),
    base: optionalField(nonEmptyStringSchema, 'Ref to start from. Default: the current branch.'),
    ...repoShape,
  });
  const sandbox = createObjectSchema({
    write: optionalField(createListSchema(path), 'Additional writable paths.'),
    hide: optionalField(createListSchema(path), 'Additional hidden paths.'),
  });
  return {
    parallel: optionalField(createCountSchema(1), 'Concurrent tasks on each host.', DEFAULT_SETTINGS.parallel),
    ...repoShape,
    parallel_checks: optionalField(createCountSchema(1), 'Concurrent checks on each host. Default: `parallel`.'),
    stack: optionalField(
      toggleSchema,
      "Starts a task in an idle slot on its dependencies' checked but unreviewed work. It can spend money early.",
      false,
    ),
    max_agents: optionalField(
      createCountSchema(1),
      'Concurrent agents across all runs. Valid only in `<home>/config.yaml`.',
      DEFAULT_SETTINGS.max_agents,
    ),
    hosts: optionalField(createHostsSchema(pathOrUrl), 'Shares the run with other hosts.', false),
    protected: optionalField(
      stringListSchema,
      'Globs that no task may change, even through a merge that follows a rename.',
    ),
    repos: optionalField(
      createRecordSchema(
        z
          .preprocess((value) => (typeof value === 'string' ? { path: value } : value), repo)
          .meta({ type: ['object', 'string'] }),
      ),
      'Repositories of the run, by name. A string is short for `path`.',
    ),
    sandbox: optionalField(createToggleOrMapSchema(sandbox), 'Runs agents and checks in the sandbox.', true),
    language: optionalField(
      createEnumSchema(['en', 'zh']),
      "Language of reports and chat messages. Default: that of the objective's prose.",
    ),
    commit: optionalField(commitSchema, 'The messages and signatures of commits.'),
    budget: optionalField(budgetSchema, 'Reaching any of these limits pauses the run.'),
    resources: optionalField(resourceLayersSchema, 'Where jobs run, by name. `local`, this machine, always exists.'),
    ...(Object.fromEntries(sections) as object),
    ...forgeShape,
    pull_request: optionalField(
      pullRequestSchema,
      'Fix rounds for the pull request of a completed run. This section, `--pr` or `pr` enables them.',
    ),
    ...chatShape,
    dashboard: optionalField(dashboardSchema, 'Address of the dashboard. Valid only in `<home>/config.yaml`.'),
    prices: optionalField(
      createRecordSchema(modelPricesSchema),
      'Prices by model. They override reported costs and list prices.',
    ),
    limits: optionalField(limitsSchema, 'Retry limits and timeouts.'),
    roles: optionalField(createRolesSchema(customRoles), 'The agent for each role.'),
  };
}

/** Git's rule for distinguishing a URL from a path: a scheme, or a colon before the first slash. */
const URL_LIKE = /^[^/]+:/;

function resolveConfigPath(path: string, directory: string | undefined, context: z.RefinementCtx): string {
  const expanded = path.replace(/^~(?=\/|$)/, () => homedir());
  if (!directory && !isAbsolute(expanded)) {
    context.addIssue(
      `${quoteValue(path)} is relative, and a URL repository has no local directory; use --config with a local file`,
    );
  }
  return resolve(directory ?? '/', expanded);
}

const priceSchema = createNumberSchema('a number of dollars per million tokens', (value) => value >= 0);

const modelPricesSchema = createObjectSchema({
  input: priceSchema.describe('Uncached input.'),
  output: priceSchema.describe('Output.'),
  cached: optionalField(priceSchema, 'Cache reads. Default: `input`.'),
  cache_write: optionalField(priceSchema, 'Cache writes. Default: `input`.'),
});

const budgetSchema = createObjectSchema({
  usd: optionalField(usdSchema, 'Total cost of agent calls.'),
  tokens: optionalField(createCountSchema(1), 'Total tokens of agent calls.'),
  time: optionalField(durationSchema, 'Time during which a step runs. Waits, pauses and system sleep do not count.'),
  job_hours: optionalField(
    createNumberSchema('a number of hours above 0', (value) => value > 0),
    'Total run time of jobs, without queue time. Reaching it also cancels running jobs.',
  ),
});

const limitsSchema = createObjectSchema({
  failures: optionalField(
    createCountSchema(0),
    'Retries of a task that failed, or whose checks failed.',
    DEFAULT_LIMITS.failures,
  ),
  reworks: optionalField(
    createCountSchema(0),
    'Reworks that a reviewer may request for a task.',
    DEFAULT_LIMITS.reworks,
  ),
  plan_reworks: optionalField(
    createCountSchema(0),
    'Reworks that the plan reviewer may request.',
    DEFAULT_LIMITS.plan_reworks,
  ),
  rounds: optionalField(
    createCountSchema(0),
    'Replans for gaps that a phase review or acceptance finds.',
    DEFAULT_LIMITS.rounds,
  ),
  step: optionalField(durationSchema, 'Timeout of one agent call.', DEFAULT_LIMITS.step),
  silence: optionalField(durationSchema, 'Timeout of an agent that prints nothing.', DEFAULT_LIMITS.silence),
  check: optionalField(durationSchema, 'Timeout of a check.', DEFAULT_LIMITS.check),
});

const repoShape = {
  setup: optionalField(commandListSchema, 'Shell commands that prepare a worktree; `[]` for none. Default: detected.'),
  verify: optionalField(
    commandListSchema,
    'The checks: shell commands that must exit 0. With `[]` the result is unverified. Default: detected.',
  ),
  copy: optionalField(
    createListSchema(nonEmptyStringSchema.refine(isContainedPath, 'must be a path inside the repository')),
    'Ignored files to copy into each worktree, such as `.env`. They are never committed.',
  ),
};
