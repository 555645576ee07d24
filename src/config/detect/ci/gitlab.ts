import picomatch from 'picomatch';
import type { RepoFiles } from '../../repo-files.ts';
import { type CiJob, type CiStep, createUnreadJob, DELIVERY_NAME, mappingSchema, readMapping } from './definition.ts';

type Mapping = Record<string, unknown>;

const ROOT_PATH = '.gitlab-ci.yml';
const GLOBAL_KEY = /^(\.|(default|include|stages|variables|workflow|image|services|cache|(before|after)_script)$)/;
/** GitLab's own limit for `extends` and `!reference`. */
const MAX_NESTING_DEPTH = 11;
const SECRET_VARIABLE = /\$\{?\w*(TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY)/i;
const RELEASE_CONDITION = /^\$CI_COMMIT_TAG( *(=~|!= *null).*)?$|== *["'](schedule|web|trigger)["']/;

const toMapping = (value: unknown): Mapping => mappingSchema.safeParse(value).data ?? {};
const toList = (value: unknown): unknown[] => [value ?? []].flat();

/** The jobs of GitLab CI, with its local includes. Other includes are only named. */
export async function readGitlabJobs(files: RepoFiles): Promise<CiJob[]> {
  if (!files.names.includes(ROOT_PATH)) return [];
  const unreadNames: string[] = [];
  const visitedPaths = new Set<string>();

  async function readDefinition(path: string): Promise<Mapping> {
    if (visitedPaths.has(path)) return {};
    visitedPaths.add(path);
    const definition = await readMapping(files, path);
    if (!definition) unreadNames.push(`${path} (invalid)`);
    let included: Mapping = {};
    for (const include of toList(definition?.include)) {
      const glob = typeof include === 'string' ? include : toMapping(include).local;
      const pattern = typeof glob === 'string' && glob.replace(/^\.?\/+/, '').replace(/\*\*(?!\/)/, '**/*');
      const includedPaths = pattern
        ? files.paths.filter((other) => picomatch.isMatch(other, pattern, { dot: true }))
        : [];
      if (includedPaths.length === 0) unreadNames.push(`include: ${glob ?? Object.values(toMapping(include))[0]}`);
      for (const includedPath of includedPaths) included = mergeJobs(included, await readDefinition(includedPath));
    }
    return mergeJobs(included, definition ?? {});
  }

  const definition = await readDefinition(ROOT_PATH);
  const jobs = Object.keys(definition)
    .filter((name) => !GLOBAL_KEY.test(name))
    .map((name) => createJob(definition, name));
  return [...jobs, ...unreadNames.map((name) => createUnreadJob(name))];
}

/** A job in `overrides` replaces only the keys that it sets. */
function mergeJobs(base: Mapping, overrides: Mapping): Mapping {
  const sharedNames = Object.keys(overrides).filter((name) => mappingSchema.safeParse(base[name]).success);
  const merged = sharedNames.map((name) => [name, { ...toMapping(base[name]), ...toMapping(overrides[name]) }]);
  return { ...base, ...overrides, ...Object.fromEntries(merged) };
}

/** Undefined if the job extends one that `definition` lacks, which may set any key. */
function resolveExtends(definition: Mapping, name: string, ancestors: string[] = []): Mapping | undefined {
  if (!Object.hasOwn(definition, name) || ancestors.includes(name)) return undefined;
  const job = toMapping(definition[name]);
  let resolved: Mapping = {};
  for (const parentName of toList(job.extends)) {
    const parent = resolveExtends(definition, String(parentName), [...ancestors, name]);
    if (!parent) return undefined;
    resolved = mergeJobs(resolved, parent);
  }
  return mergeJobs(resolved, job);
}

/** Flattens nested lists and `!reference` tags. */
function resolveList(definition: Mapping, value: unknown, depth = 0): unknown[] {
  if (depth > MAX_NESTING_DEPTH) return [];
  if (Array.isArray(value)) return value.flatMap((item) => resolveList(definition, item, depth + 1));
  const { reference } = toMapping(value);
  if (!reference) return toList(value);
  const target = toList(reference).reduce<unknown>((parent, key) => toMapping(parent)[String(key)], definition);
  return resolveList(definition, target ?? `!reference [${reference}]`, depth + 1);
}

function createJob(definition: Mapping, name: string): CiJob {
  const resolved = resolveExtends(definition, name);
  if (!resolved) return createUnreadJob(`job ${name}`);
  const { before_script, services } = definition;
  const job: Mapping = { before_script, services, ...toMapping(definition.default), ...resolved };
  if (job.trigger) return createUnreadJob(`job ${name}`);
  const scripts = resolveList(definition, [job.before_script, job.script]).map((script) =>
    typeof script === 'object' ? JSON.stringify(script) : String(script),
  );
  const omissionReason = findJobReason(name, { ...job, rules: resolveList(definition, job.rules) }, scripts);
  return scripts.map((script) => ({ script, omissionReason }));
}

function findJobReason(name: string, job: Mapping, scripts: string[]): CiStep['omissionReason'] {
  if (job.environment || job.release || DELIVERY_NAME.test(`${name} ${job.stage}`)) return 'publishes';
  // The commands of a job share one shell, so any of them may pass a secret to the others.
  if (job.secrets || job.id_tokens || SECRET_VARIABLE.test(JSON.stringify([job.variables, scripts]))) return 'secret';
  const isExcluded = ({ when, if: condition = '', allow_failure }: Mapping) =>
    when === 'manual' || when === 'never' || allow_failure === true || RELEASE_CONDITION.test(String(condition));
  const rules = toList(job.rules).map(toMapping);
  const refs = toList(toMapping(job.only).refs ?? job.only);
  const isReleaseOnly = refs.length > 0 && refs.every((ref) => /^(tags|schedules|web|triggers)$/.test(String(ref)));
  if (isExcluded(job) || isReleaseOnly || (rules.length > 0 && rules.every(isExcluded))) return 'not_gating';
  return toList(job.services).length > 0 ? 'environment' : undefined;
}
