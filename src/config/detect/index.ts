import type { OmittedCheck, RepoSpec } from '../../engine/spec.ts';
import { collapseWhitespace, truncateText } from '../../lib/text.ts';
import { containsDirectory, type RepoFiles } from '../repo-files.ts';
import { analyzeCommand } from './ci/analyze.ts';
import { addCiChecks, type Check } from './ci/index.ts';
import type { Commands } from './detector.ts';
import { PRIMARY_DETECTORS } from './detectors.ts';
import { findProjects, type Project } from './projects.ts';
import { findProgramName, prefixDirectory } from './shell.ts';

interface DetectedCommands extends Commands, Pick<RepoSpec, 'projectChecks'> {
  /** Those of `setup` and `verify` that a run skips if they fail on its base. */
  optional: string[];
  omitted: OmittedCheck[];
}

type ProgramLookup = (program: string) => Promise<boolean>;

/** Every task runs every check. */
const MAX_CHECK_COUNT = 30;
const MAX_OMITTED_LENGTH = 100;

/** Detects the setup and the checks from a repository's projects and, if `needsChecks`, its CI definition. */
export async function detectCommands(
  files: RepoFiles,
  isInstalled: ProgramLookup,
  needsChecks = true,
): Promise<DetectedCommands> {
  const omitted: OmittedCheck[] = [];
  const projects: Project[] = [];
  const allProjects = await findProjects(files);
  for (const project of allProjects) {
    const omission = project.isPrimary ? undefined : await findProjectOmission(files, project, isInstalled);
    if (omission) omitted.push(...listCommands([project], 'verify').map((command) => ({ command, ...omission })));
    else projects.push(project);
  }
  // With no primary checks, the first other top-level project is the repository's main one.
  const mainProject = projects.find(({ directory, verify }) => needsChecks && directory === '.' && verify.length > 0);
  const requiredProjects = projects.filter((project) => project.isPrimary || project === mainProject);
  const required = [...listCommands(requiredProjects, 'setup'), ...listCommands(requiredProjects, 'verify')];

  const baseChecks = projects.flatMap(({ directory, verify }) => verify.map((text) => ({ directory, text })));
  const ci = needsChecks ? await addCiChecks(files, baseChecks) : { checks: baseChecks, omitted: [] };
  const checks: Check[] = [];
  for (const check of ci.checks) {
    const command = prefixDirectory(check.directory, check.text);
    const [program] = await listMissingPrograms([check.text], isInstalled);
    if (required.includes(command) || (!program && checks.length < MAX_CHECK_COUNT)) checks.push(check);
    else omitted.push(program ? { command, reason: 'not_installed', program } : { command, reason: 'limit' });
  }

  const isUsed = (project: Project) =>
    project.isPrimary || checks.some(({ directory }) => containsDirectory(project.directory, directory));
  const setup = [...new Set(listCommands(projects.filter(isUsed), 'setup'))];
  const verify = checks.map(({ directory, text }) => prefixDirectory(directory, text));
  // The CI definition may repeat a command of a project that is left out.
  const omittedByCommand = new Map<string, OmittedCheck>();
  for (const entry of [...omitted, ...ci.omitted]) {
    const command = truncateText(collapseWhitespace(entry.command), MAX_OMITTED_LENGTH);
    if (!omittedByCommand.has(command)) omittedByCommand.set(command, { ...entry, command });
  }
  const projectChecks = allProjects
    .filter((project) => !requiredProjects.includes(project))
    .flatMap((project) =>
      listCommands([project], 'verify').map((command) => ({ command, directory: project.directory })),
    );
  return {
    setup,
    verify,
    optional: [...setup, ...verify].filter((command) => !required.includes(command)),
    omitted: [...omittedByCommand.values()],
    projectChecks: projectChecks.length > 0 ? projectChecks : undefined,
  };
}

const listCommands = (projects: Project[], key: keyof Commands): string[] =>
  projects.flatMap((project) => project[key].map((text) => prefixDirectory(project.directory, text)));

async function findProjectOmission(
  files: RepoFiles,
  { directory, setup, verify }: Project,
  isInstalled: ProgramLookup,
): Promise<Omit<OmittedCheck, 'command'> | undefined> {
  const [program] = await listMissingPrograms([...setup, ...verify], isInstalled);
  if (program) return { reason: 'not_installed', program };
  const scripts = verify.filter((text) => /\b(npm|pnpm|yarn|bun|composer) /.test(text));
  const analyses = await Promise.all(scripts.map((text) => analyzeCommand(files, directory, text)));
  return analyses.some(({ omissionReason }) => omissionReason === 'publishes') ? { reason: 'publishes' } : undefined;
}

/** The setup of the primary top-level projects. `files` need not list the contents of subdirectories. */
export async function detectPrimarySetup(files: RepoFiles): Promise<string[]> {
  const projects = await Promise.all(PRIMARY_DETECTORS.map((detector) => detector.detect(files)));
  return projects.flatMap(({ setup }) => setup);
}

/** The programs that start `commands` and are not installed. */
export async function listMissingPrograms(commands: string[], isInstalled: ProgramLookup): Promise<string[]> {
  const programs = [...new Set(commands.flatMap((command) => findProgramName(command) ?? []))];
  const results = await Promise.all(programs.map((program) => isInstalled(program)));
  return programs.filter((_, index) => !results[index]);
}
