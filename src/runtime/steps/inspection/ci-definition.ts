import { posix } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { joinPatterns } from '../../../lib/patterns.ts';
import { readBlobs } from '../../../platform/git/blobs.ts';
import { runGit, splitNulSeparated } from '../../../platform/git/git.ts';
import type { Clone } from '../../../platform/git/types.ts';

const ROOT_DEFINITION = '.gitlab-ci.yml';
const GITHUB_WORKFLOW = /^\.github\/workflows\//;
const WELL_KNOWN_PATH = joinPatterns([
  /gitlab-ci[^/]*\.ya?ml$|^\.(github\/(workflows|actions)|circleci|buildkite)\//,
  /(^|\/)Jenkinsfile$|^(azure|bitbucket)-pipelines\.yml$/,
]);
const YAML_FILE = /\.ya?ml$/;
/** A project may keep its definition at any path, which only the forge's settings name. */
const GITLAB_JOB = /^ {1,4}(before_|after_)?script:|^stages:/m;

/** Those of the changed `paths` that define the CI in `commit`, directly or through a local `include` or `uses`. */
export async function findCiDefinitions(clone: Clone, commit: string, paths: string[]): Promise<string[]> {
  const yamlPaths = paths.filter((path) => YAML_FILE.test(path) && !WELL_KNOWN_PATH.test(path));
  const found = paths.filter((path) => WELL_KNOWN_PATH.test(path));
  if (yamlPaths.length === 0) return found;

  const readTexts = (files: string[]) =>
    readBlobs(
      clone,
      files.map((path) => `${commit}:${path}`),
    );
  const listing = await runGit(clone.dir, ['ls-tree', '-r', '-z', '--name-only', commit], clone);
  const unvisited = new Set([...splitNulSeparated(listing).filter((path) => YAML_FILE.test(path)), ...yamlPaths]);
  let level = [ROOT_DEFINITION, ...[...unvisited].filter((path) => GITHUB_WORKFLOW.test(path))];
  while (level.length > 0) {
    const patterns = (await readTexts(level)).flatMap((text = '') => listLocalIncludes(text)).map(compileInclude);
    level = [...unvisited].filter((path) => patterns.some((pattern) => pattern.test(path)));
    for (const path of level) unvisited.delete(path);
  }
  const texts = await readTexts(yamlPaths);
  return [...found, ...yamlPaths.filter((path, index) => !unvisited.has(path) || GITLAB_JOB.test(texts[index] ?? ''))];
}

/** The paths under every `include` key, that of a child pipeline's `trigger` too, and those of local actions. */
function listLocalIncludes(text: string): string[] {
  const visited = new Set<unknown>();
  const collectPaths = (value: unknown, isInclude: boolean): string[] => {
    if (typeof value === 'string') return isInclude ? [value] : [];
    if (typeof value !== 'object' || value === null || (!isInclude && visited.has(value))) return [];
    visited.add(value);
    if (Array.isArray(value)) return value.flatMap((item) => collectPaths(item, isInclude));
    return Object.entries(value).flatMap(([key, item]) =>
      key === 'uses' && typeof item === 'string' && item.startsWith('./')
        ? [posix.join(item, 'action.y*ml')]
        : collectPaths(item, isInclude ? key === 'local' : key === 'include'),
    );
  };
  try {
    const documents = parseAllDocuments(text, { logLevel: 'silent', merge: true, uniqueKeys: false });
    return documents.flatMap((document) => collectPaths(document.toJS({ maxAliasCount: 10_000 }), false));
  } catch {
    // Fails closed: a definition that cannot be read may include any file.
    return ['**'];
  }
}

/** A variable or an input in `include` may expand to anything, and is treated like a wildcard. */
function compileInclude(include: string): RegExp {
  const parts = include.replace(/^\.?\/+/, '').split(/\*+\/?|\$\[\[.*?\]\]|\$\{?\w+\}?/);
  return new RegExp(`^${parts.map((part) => part.replace(/[^\w/]/g, '\\$&')).join('.*')}$`);
}
