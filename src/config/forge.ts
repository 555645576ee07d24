import type * as z from 'zod';
import type { ForgeSpec } from '../engine/forge.ts';
import { FORGE_IDS, FORGES, type ForgeId, type ForgeSpecs, findForge, mapForges } from '../engine/forges.ts';
import type { RepoSpec, RunSpec } from '../engine/spec.ts';
import { InputError } from '../lib/errors.ts';
import { omitUndefined } from '../lib/omit-undefined.ts';
import { patch } from '../lib/patch.ts';
import {
  createObjectSchema,
  nonEmptyStringSchema,
  optionalField,
  quoteValue,
  trimmedStringSchema,
} from '../lib/schema-fields.ts';
import { createCountSchema, createToggleOrMapSchema, parseFlag } from './values.ts';
import { createValidationError, type Source } from './yaml.ts';

export const createForgeUrlSchema = (id: ForgeId) =>
  nonEmptyStringSchema.transform((value, context) => {
    const { name, publicUrl, tokenVariable } = FORGES[id];
    const url = URL.canParse(value) ? new URL(value) : undefined;
    if (!url?.protocol.startsWith('http') || url.search || url.hash)
      context.addIssue(`must be the address of a ${name}, such as ${publicUrl}`);
    else if (url.username || url.password)
      context.addIssue(`must hold no user or password; set ${tokenVariable} instead`);
    return url?.href.replace(/(\/api\/v\d)?\/*$/, '') ?? value;
  });

/** Removes the slashes around a project's path, and its `.git`. */
export const normalizeProjectPath = (path: string): string => path.replace(/^\/+|(\.git)?\/*$/g, '');

const projectSchema = nonEmptyStringSchema.transform((value, context) => {
  const path = normalizeProjectPath(value);
  if (!/^(\d+|[\w.+-]+(\/[\w.+-]+)+)$/.test(path))
    context.addIssue(`must be a path such as group/project, or a number, not ${quoteValue(value)}`);
  return path;
});

const repositorySchema = nonEmptyStringSchema.transform((value, context) => {
  const path = normalizeProjectPath(value);
  if (!/^[\w-]+\/(?!\.+$)[\w.-]+$/.test(path)) context.addIssue(`must be owner/name, not ${quoteValue(value)}`);
  return path;
});

const PROJECT_FIELDS = {
  project: optionalField(projectSchema, 'Path or numeric id of the project.'),
  repository: optionalField(repositorySchema, 'The repository, as `owner/name`.'),
};
const PROJECT_EXAMPLES = { project: 'group/project', repository: 'owner/name' };

export const issueNumberSchema = trimmedStringSchema
  .transform((value): unknown => value.replace(/^#/, ''))
  .pipe(createCountSchema(1));

/** One section for each forge. They differ only in the key that names the project. */
export const forgeShape = mapForges((id) => {
  const { name, projectKey, defaultUrl } = FORGES[id];
  const settings = createObjectSchema({
    url: optionalField(
      createForgeUrlSchema(id),
      `URL of the instance. ${name} is used once \`${projectKey}\` is set too, in any layer.`,
      defaultUrl,
    ),
    ...({ [projectKey]: PROJECT_FIELDS[projectKey] } as typeof PROJECT_FIELDS),
    issue: optionalField(issueNumberSchema, 'Issue to report on, like `--issue`. Default: a new issue.'),
    target: optionalField(
      nonEmptyStringSchema,
      "Target branch. Default: the run's base branch, or else the project's default.",
    ),
    trigger_label: optionalField(
      nonEmptyStringSchema.refine((label) => !label.includes(','), 'must be one label, without a comma'),
      'Label that starts a run for an issue. Requires a `budget`, and `codearmy up` in the checkout.',
    ),
    repo: optionalField(
      nonEmptyStringSchema,
      "Which of several repositories is the project. Default: the one with the project's name.",
    ),
  });
  return optionalField(
    createToggleOrMapSchema(settings),
    `Reports on a ${name} issue and opens a merge request.`,
    false,
  );
});

type Layer = { [Id in ForgeId]?: z.infer<(typeof forgeShape)[Id]> } & { source: Source; forgeProject?: string };

const listForgeSections = (id: ForgeId, layers: Layer[]) =>
  layers.map((layer) => layer[id]).filter((section) => typeof section === 'object');

/** The `url` of each forge, also where no project is set. */
export const getConfiguredUrls = (layers: Layer[]): Partial<Record<ForgeId, string>> =>
  mapForges((id) => listForgeSections(id, layers).findLast(({ url }) => url)?.url);

/** A run reports to one forge. Where several are set, the last layer that names one decides. */
export function resolveForgeSpecs(layers: Layer[], previous: ForgeSpecs = {}): ForgeSpecs {
  const selectLastForge = (ids: ForgeId[]) => {
    const layer = layers.findLast((candidate) => ids.some((id) => candidate[id]));
    const [id = ids[0], otherId] = ids.filter((candidate) => layer?.[candidate]);
    if (!layer || !id || !otherId) return id;
    const message = `conflicts with ${id}, because a run reports to one forge. Set one of them to false`;
    throw createValidationError(layer.source, [{ path: [otherId], message }]);
  };
  const { source, forgeProject: project } = layers.findLast((layer) => layer.forgeProject) ?? {};
  const projectForge = project && selectLastForge(FORGE_IDS.filter((id) => findLastSection(id, layers)));
  const allLayers = source && projectForge ? [...layers, { source, [projectForge]: { project } }] : layers;
  const specs = mapForges((id) => resolveForgeSpec(id, allLayers, previous[id]));
  const selectedId = projectForge || selectLastForge(FORGE_IDS.filter((id) => specs[id]));
  return mapForges((id) => (id === selectedId ? specs[id] : undefined));
}

const findLastSection = (id: ForgeId, layers: Layer[]) => layers.findLast((layer) => layer[id] !== undefined)?.[id];

/** The home's file may set only `url`, and each repository's file then adds its project. */
export function resolveForgeSpec(id: ForgeId, layers: Layer[], previous?: ForgeSpec): ForgeSpec | undefined {
  const lastLayer = layers.findLast((layer) => layer[id] !== undefined);
  if (!lastLayer) return previous;
  if (lastLayer[id] === false) return undefined;
  const { defaultUrl, publicUrl, projectKey } = FORGES[id];
  const sections = listForgeSections(id, layers);
  const input: Partial<ForgeSpec> = { ...previous };
  for (const { repository, trigger_label: triggerLabel, ...section } of sections)
    patch(input, omitUndefined({ ...section, triggerLabel, project: section.project ?? repository }));
  const { url = defaultUrl, project } = input;
  // Issue numbers are scoped to a project.
  const hasMoved = previous && (url !== previous.url || project !== previous.project);
  if (hasMoved && !sections.some(({ issue }) => issue)) input.issue = undefined;
  if (url && project) return { ...input, url, project };
  if (input.url && Object.keys(input).length === 1) return undefined;
  const message = url
    ? `needs a "${projectKey}", such as ${PROJECT_EXAMPLES[projectKey]}`
    : `needs a "url", such as ${publicUrl}`;
  throw createValidationError(lastLayer.source, [{ path: [id], message }]);
}

export const parseIssueOption = (input: string): number => parseFlag('--issue', issueNumberSchema, input);

/** The run's repository that corresponds to the forge's project. */
export function getForgeProjectRepo({ repos, config }: RunSpec): RepoSpec {
  const forge = findForge(config);
  const name = forge?.repo ?? (repos.length === 1 ? repos[0].name : forge?.project.split('/').at(-1));
  const repo = repos.find((candidate) => candidate.name === name);
  if (repo) return repo;
  const names = repos.map((candidate) => candidate.name).join(', ');
  throw new InputError(
    `Set ${forge?.id ?? FORGE_IDS.join('/')}.repo to the repository that is ${forge?.project}: one of ${names}.`,
  );
}
