import { posix } from 'node:path';
import { formatShellCommand } from '../../platform/process/quote.ts';
import { containsDirectory, type RepoFiles, readFileIfExists } from '../repo-files.ts';
import { buildIgnoreCommand, type Commands, type Detector, NO_COMMANDS, type ParentProject } from './detector.ts';
import { readMakefile } from './makefile.ts';
import { detectNode, readManifest } from './node.ts';
import { detectPython } from './python.ts';

/** At the top level, their commands are required. */
export const PRIMARY_DETECTORS: Detector[] = [
  { manifest: /^package\.json$/, detect: detectNode },
  { manifest: /^(pyproject\.toml|setup\.(cfg|py)|pytest\.ini|requirements\.txt)$/, detect: detectPython },
  { manifest: /^Cargo\.toml$/, detect: detectCargo },
  { manifest: /^go\.mod$/, detect: ({ names }) => createCheck(names.includes('go.mod') && 'go test ./...') },
  { manifest: /^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/, detect: detectJava },
];

/** Their manifests often accompany a project of another language, for its documentation or a native extension. */
export const SECONDARY_DETECTORS: Detector[] = [
  { manifest: /^(Gemfile|Rakefile)$/, detect: detectRuby },
  { manifest: /^composer\.json$/, detect: detectPhp },
  { manifest: /^CMakeLists\.txt$/, detect: detectCmake },
  { manifest: /\.(slnx?|[cf]sproj)$/, detect: detectDotnet },
];

/** For a tool that fetches its dependencies on demand, and so needs no setup. */
const createCheck = (command: string | false | undefined): Commands => ({
  setup: [],
  verify: command ? [command] : [],
});

const hasPath = ({ paths }: RepoFiles, pattern: RegExp): boolean => paths.some((path) => pattern.test(path));

async function detectCargo(files: RepoFiles, parent?: ParentProject): Promise<Commands> {
  const isMember = parent && (await isCargoMember(files, parent));
  return createCheck(files.names.includes('Cargo.toml') && !isMember && 'cargo test --workspace');
}

/** Cargo requires a crate below a workspace to be a member, unless it is excluded or is a workspace itself. */
async function isCargoMember(files: RepoFiles, parent: ParentProject): Promise<boolean> {
  if (/^\[workspace\b/m.test(await readFileIfExists(files, 'Cargo.toml'))) return false;
  const manifest = await readFileIfExists(parent.files, 'Cargo.toml');
  const [, table = ''] = /^\[workspace\](.*(?:\r?\n(?!\[).*)*)/m.exec(manifest) ?? [];
  const excludedPaths = /^exclude\s*=\s*\[([^\]]*)/m.exec(table)?.[1]?.match(/[\w./-]+(?=["'])/g) ?? [];
  const isExcluded = excludedPaths.some((path) => containsDirectory(posix.join(path, '.'), parent.childPath));
  return /^\[workspace\b/m.test(manifest) && !isExcluded;
}

function detectJava({ names }: RepoFiles, parent?: ParentProject): Commands {
  if (parent?.verify.length) return NO_COMMANDS;
  if (names.includes('pom.xml')) return createCheck(`${names.includes('mvnw') ? './mvnw' : 'mvn'} -B test`);
  const usesGradle = names.some((name) => /^(build|settings)\.gradle(\.kts)?$/.test(name));
  return createCheck(usesGradle && `${names.includes('gradlew') ? './gradlew' : 'gradle'} --no-daemon test`);
}

/** The sandbox cannot write to the system's gems, so missing ones are installed in the worktree. */
const BUNDLE_INSTALL = 'bundle check || { bundle config set --local path .bundle && bundle install; }';

function detectRuby(files: RepoFiles): Commands {
  const usesBundler = files.names.includes('Gemfile');
  const prefix = usesBundler ? 'bundle exec ' : '';
  const verify = hasPath(files, /^spec\/.*_spec\.rb$/) ? [`${prefix}rspec`] : [];
  if (files.names.includes('Rakefile') && hasPath(files, /^test\/(.*\/)?(test_.*|.*_test|spec_.*)\.rb$/))
    verify.push(files.paths.includes('bin/rails') ? `${prefix}rails test` : `${prefix}rake test`);
  return { setup: usesBundler && verify.length > 0 ? [BUNDLE_INSTALL, buildIgnoreCommand('.bundle')] : [], verify };
}

async function detectPhp(files: RepoFiles): Promise<Commands> {
  const manifest = await readFileIfExists(files, 'composer.json');
  if (!manifest) return NO_COMMANDS;
  const hasScript = (await readManifest(files, 'composer.json'))?.scripts.test !== undefined;
  const runner = ['pestphp/pest', 'phpunit/phpunit'].find((name) => manifest.includes(`"${name}"`))?.split('/')[1];
  const isConfigured = files.names.some((name) => /^phpunit(\.dist)?\.xml(\.dist)?$/.test(name));
  const command = hasScript ? 'composer test' : isConfigured && (runner ? `vendor/bin/${runner}` : 'phpunit');
  return command ? { setup: ['composer install --no-interaction'], verify: [command] } : NO_COMMANDS;
}

async function detectCmake(files: RepoFiles, parent?: ParentProject): Promise<Commands> {
  if (parent || !files.names.includes('CMakeLists.txt')) return NO_COMMANDS;
  const enablesTests = /^[^#\n]*\b(enable_testing\s*\(|include\s*\(\s*CTest\b)/im;
  const directory = files.names.includes('build') ? 'cmake-build' : 'build';
  const commands = [
    `cmake -S . -B ${directory}`,
    `cmake --build ${directory} --parallel 4`,
    `ctest --test-dir ${directory} --output-on-failure --no-tests=error`,
  ];
  return createCheck(enablesTests.test(await files.read('CMakeLists.txt')) && commands.join(' && '));
}

function detectDotnet(files: RepoFiles, parent?: ParentProject): Commands {
  if (parent?.verify.length || !hasPath(files, /(test|spec)[^/]*\.[cf]sproj$/i)) return NO_COMMANDS;
  const target =
    files.names.find((name) => /\.slnx?$/.test(name)) ??
    files.names.find((name) => /(test|spec).*\.[cf]sproj$/i.test(name));
  return createCheck(target && formatShellCommand(['dotnet', 'test', target]));
}

export async function detectMake(files: RepoFiles): Promise<Commands> {
  const { rules } = await readMakefile(files);
  const target = ['test', 'check'].find((candidate) => rules.has(candidate));
  return createCheck(target && `make ${target}`);
}
