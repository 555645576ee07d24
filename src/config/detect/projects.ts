import { posix } from 'node:path';
import { joinPatterns } from '../../lib/patterns.ts';
import { containsDirectory, type RepoFiles, selectDirectory } from '../repo-files.ts';
import type { Commands, Detector } from './detector.ts';
import { detectMake, PRIMARY_DETECTORS, SECONDARY_DETECTORS } from './detectors.ts';

/** Its commands run in `directory`, which is `.` at the top level. */
export interface Project extends Commands {
  directory: string;
  isPrimary: boolean;
}

const MAX_DEPTH = 3;
/** Hidden directories, and those that hold fixtures, samples, generated files or other people's code. */
const EXCLUDED_DIRECTORY = joinPatterns(
  [
    /(^|[/_.-])(fixtures?|examples?|samples?|demos?|templates?|test[-_]?data|playgrounds?)_*(\/|$)/,
    /(^|[/_.-])(bench(es|marks?)?|fuzz(ing)?|vendor(ed)?|(third|3rd)[-_]?party)(\/|$)/,
    /(^|\/)(\.[^/]*|node_modules|bower_components|extern(als?)?|deps|dist|venv|site-packages|Pods|__\w+__)(\/|$)/,
  ],
  'i',
);
/** A manifest below one of these is test input, unless it is a .NET test project. */
const TEST_DIRECTORY = /(^|\/)(tests?|specs?|e2e|testing)(\/|$)/i;
/** Rust keeps tests in its source files. */
const TEST_FILE = /(^|[/_.-])(tests?|specs?)([/_.-]|$)|Tests?\b|\.rs$/;

/** The projects of every detector, outermost first. A nested project has checks only if it has test files. */
export async function findProjects(files: RepoFiles): Promise<Project[]> {
  const candidatePaths = files.paths.filter((path) => {
    const directory = posix.dirname(path);
    if (directory === '.' || path.split('/').length > MAX_DEPTH + 1 || EXCLUDED_DIRECTORY.test(directory)) return false;
    return !TEST_DIRECTORY.test(directory) || /\.[cf]sproj$/.test(path);
  });
  const detectAll = async (detectors: Detector[]) =>
    (await Promise.all(detectors.map((detector) => applyDetector(detector, files, candidatePaths)))).flat();
  const [primary, secondary] = await Promise.all([detectAll(PRIMARY_DETECTORS), detectAll(SECONDARY_DETECTORS)]);
  const topLevel = primary.filter(({ directory }) => directory === '.');
  // If another tool is detected, a Makefile usually wraps the same tests.
  if (topLevel.every(({ verify }) => verify.length === 0))
    topLevel.push({ ...(await detectMake(files)), directory: '.', isPrimary: false });
  const others = [...primary.filter(({ directory }) => directory !== '.'), ...secondary];
  return [
    ...topLevel.map((project) => ({ ...project, isPrimary: true })),
    ...others.sort((left, right) => getDepth(left.directory) - getDepth(right.directory)),
  ];
}

const getDepth = (directory: string): number => (directory === '.' ? 0 : directory.split('/').length);

async function applyDetector(detector: Detector, files: RepoFiles, candidatePaths: string[]): Promise<Project[]> {
  const isManifest = (path: string) => detector.manifest.test(posix.basename(path));
  const directories = [...new Set(candidatePaths.filter(isManifest).map((path) => posix.dirname(path)))].sort();
  const projects: Project[] = [{ ...(await detector.detect(files)), directory: '.', isPrimary: false }];
  const parents = files.names.some(isManifest) ? [...projects] : [];
  for (const directory of directories) {
    const enclosing = parents.filter((candidate) => containsDirectory(candidate.directory, directory));
    // A member that its workspace covers has no commands, and defers to that workspace.
    const parent = enclosing.findLast(({ setup, verify }) => setup.length + verify.length > 0) ?? enclosing[0];
    const projectFiles = selectDirectory(files, directory);
    const { setup, verify } = await detector.detect(
      projectFiles,
      parent && {
        ...parent,
        files: selectDirectory(files, parent.directory),
        childPath: posix.relative(`/${parent.directory}`, `/${directory}`),
      },
    );
    const hasTests = projectFiles.paths.some((path) => TEST_FILE.test(path));
    const isDeclared = verify.some((command) => /\b(npm|pnpm|yarn|bun run) test\b/.test(command));
    const project = { directory, setup, verify: hasTests || isDeclared ? verify : [], isPrimary: false };
    projects.push(project);
    parents.push(project);
  }
  return projects;
}
