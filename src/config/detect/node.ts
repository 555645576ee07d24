import picomatch from 'picomatch';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { type RepoFiles, readFileIfExists } from '../repo-files.ts';
import { normalizeLineEndings } from '../text-file.ts';
import { buildIgnoreCommand, type Commands, NO_COMMANDS, type ParentProject } from './detector.ts';

const stringMapSchema = z.record(z.string(), z.string()).catch({});

const Manifest = z.object({
  name: z.string().catch(''),
  packageManager: z.string().catch(''),
  // Composer's manifest has the same shape, but allows a list of commands.
  scripts: z
    .record(z.string(), z.union([z.string(), z.array(z.string()).transform((lines) => lines.join('\n'))]))
    .catch({}),
  dependencies: stringMapSchema,
  devDependencies: stringMapSchema,
  optionalDependencies: stringMapSchema,
  workspaces: z.unknown().optional(),
});
type Manifest = z.infer<typeof Manifest>;

/** Neither install command writes a lock file. */
interface PackageManager {
  name: string;
  locks: string[];
  locked: string;
  unlocked?: string;
}

const NPM = {
  name: 'npm',
  locks: ['package-lock.json', 'npm-shrinkwrap.json'],
  locked: 'npm ci',
  unlocked: 'npm install --no-package-lock',
};
const MANAGERS: PackageManager[] = [
  {
    name: 'pnpm',
    locks: ['pnpm-lock.yaml'],
    locked: 'pnpm install --frozen-lockfile',
    unlocked: 'pnpm install --no-lockfile',
  },
  // Later Yarn versions still accept --frozen-lockfile, but cannot install without writing a lock file.
  { name: 'yarn', locks: ['yarn.lock'], locked: 'yarn install --frozen-lockfile' },
  {
    name: 'bun',
    locks: ['bun.lock', 'bun.lockb'],
    locked: 'bun install --frozen-lockfile',
    unlocked: 'bun install --no-save',
  },
  NPM,
];

/** A `test` script that runs the tests of a workspace's members too. */
const RECURSIVE_TEST =
  /\b(turbo|nx|lerna|jest|vitest|workspaces)\b|\s(-r|--recursive|-ws|--filter[= ]['"]?\*['"]?)(\s|$)/;

export async function detectNode(files: RepoFiles, parent?: ParentProject): Promise<Commands> {
  const manifest = await readManifest(files);
  if (!manifest) return NO_COMMANDS;
  const parentManifest = parent && (await readManifest(parent.files));
  if (parentManifest && (await isWorkspaceMember(parent, parentManifest))) {
    const { test: parentScript = '' } = parentManifest.scripts;
    const isNamed = parentScript
      .split(/[\s='"]+/)
      .some((word) => word && [parent.childPath, manifest.name].includes(word));
    if (isNamed || RECURSIVE_TEST.test(parentScript)) return NO_COMMANDS;
    const { name } = detectPackageManager(parentManifest, parent.files.names);
    return { setup: [], verify: getTestCommands(name, manifest) };
  }
  const { name, install } = detectPackageManager(manifest, files.names);
  const { scripts } = manifest;
  const emitsOutput = !/^[^/\n]*"noEmit"\s*:\s*true/m.test(await readFileIfExists(files, 'tsconfig.json'));
  const verify = ['lint', 'typecheck', 'type-check']
    .filter(
      (script) =>
        !scripts[`pre${script}`] && !scripts[`post${script}`] && isReadOnlyScript(scripts[script], emitsOutput),
    )
    .map((script) => `${name} run ${script}`);
  return {
    setup: hasDependencies(manifest, files.names) ? [install, ...(await getIgnoreModulesCommands(files))] : [],
    verify: [...verify, ...getTestCommands(name, manifest)],
  };
}

function getTestCommands(manager: string, { scripts: { test: script = '' } }: Manifest): string[] {
  if (!runsTestsOnce(script)) return [];
  // `bun test` is Bun's own runner, not the script.
  const command = manager === 'bun' ? 'bun run test' : `${manager} test`;
  // These runners watch by default.
  if (/\b(react-scripts|craco|react-app-rewired) test\b/.test(script)) return [`CI=true ${command}`];
  return [/^ng test(?!.*watch)/.test(script) ? `${command}${manager === 'npm' ? ' --' : ''} --watch=false` : command];
}

const globListSchema = z.array(z.string().min(1));
const workspaceGlobsSchema = z
  .union([globListSchema, z.object({ packages: globListSchema }).transform(({ packages }) => packages)])
  .catch([]);

async function isWorkspaceMember({ files, childPath }: ParentProject, { workspaces }: Manifest): Promise<boolean> {
  const pnpmWorkspace = parseDocument(await readFileIfExists(files, 'pnpm-workspace.yaml'));
  const declaration = pnpmWorkspace.errors.length === 0 && pnpmWorkspace.toJS();
  const globs = workspaceGlobsSchema.parse(declaration || workspaces).map((glob) => glob.replace(/(?<=.)\/$/, ''));
  const ignore = globs.filter((glob) => /^!./.test(glob)).map((glob) => glob.slice(1));
  return globs.some((glob) => !glob.startsWith('!') && picomatch.isMatch(childPath, glob, { ignore }));
}

export async function readManifest(files: RepoFiles, path = 'package.json'): Promise<Manifest | undefined> {
  const text = await readFileIfExists(files, path);
  try {
    return Manifest.parse(JSON.parse(normalizeLineEndings(text)));
  } catch {
    return undefined;
  }
}

function detectPackageManager(manifest: Manifest, names: string[]) {
  const isLocked = ({ locks }: { locks: string[] }) => locks.some((lock) => names.includes(lock));
  const declared = MANAGERS.find(({ name }) => manifest.packageManager.startsWith(`${name}@`));
  const manager: PackageManager = declared ?? MANAGERS.find(isLocked) ?? NPM;
  const install = isLocked(manager) ? manager.locked : manager.unlocked;
  return install ? { name: manager.name, install } : { name: NPM.name, install: NPM.unlocked };
}

function hasDependencies(manifest: Manifest, names: string[]): boolean {
  const dependencies = { ...manifest.dependencies, ...manifest.devDependencies, ...manifest.optionalDependencies };
  return Object.keys(dependencies).length > 0 || Boolean(manifest.workspaces) || names.includes('pnpm-workspace.yaml');
}

/** If the repository does not ignore node_modules, the directory needs its own .gitignore or it would be committed. */
async function getIgnoreModulesCommands(files: RepoFiles): Promise<string[]> {
  const isIgnored = /^\uFEFF?(\*\*)?\/?node_modules(\/\*{0,2}|\*)?\s*$/m.test(
    await readFileIfExists(files, '.gitignore'),
  );
  return isIgnored ? [] : [buildIgnoreCommand('node_modules')];
}

/** False for a placeholder, which always fails or always passes, and for a watch mode, which never exits. */
function runsTestsOnce(script = ''): boolean {
  const isPlaceholder = script.split(/&&|;/).every((command) => /^\s*(echo\b|exit\b|true\s*$|$)/.test(command));
  return !isPlaceholder && !/--watch(All)?(?![\w=-])/.test(script);
}

const LINTER = /^(eslint|oxlint|stylelint|standard|xo|biome (check|lint|ci)|prettier .*--check|next lint)\b/;
const WRITE_PATTERN = /[;|&>`$]|\s(--(fix|write|apply|cache|output|watch)|-[wo]\b)/;

function isReadOnlyScript(script: string | undefined, emitsOutput: boolean): boolean {
  return (script ?? '').split('&&').every((part) => {
    const command = part.trim();
    const checksTypes =
      /^(vue-)?tsc\b/.test(command) && (/--noEmit\b/.test(command) || (command === 'tsc' && !emitsOutput));
    return (checksTypes || LINTER.test(command)) && !WRITE_PATTERN.test(command);
  });
}
