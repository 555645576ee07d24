// Decides whether a command is read-only, by following it through package scripts, make targets and script files.

import { posix } from 'node:path';
import type { OmittedCheck } from '../../../engine/spec.ts';
import { joinPatterns } from '../../../lib/patterns.ts';
import { type RepoFiles, selectDirectory } from '../../repo-files.ts';
import { normalizeLineEndings } from '../../text-file.ts';
import { readMakefile } from '../makefile.ts';
import { readManifest } from '../node.ts';
import { splitCommands, stripAssignments, stripQuotedText } from '../shell.ts';
import { BUILD_LOCAL_COMMAND, PUBLISH_COMMAND, TOOLS, WRAPPER, WRITE_FLAG } from './tools.ts';

export interface Analysis {
  /** Identifies each tool that the command runs. A command with no new key adds nothing to the checks. */
  keys: string[];
  omissionReason?: OmittedCheck['reason'];
}

interface Scope {
  files: RepoFiles;
  directory: string;
  /** The scripts, targets and files that have been followed, to end cycles. */
  visited: Set<string>;
}

const CHECK_NAME = /test|spec|check|lint|type|verify|validate|build|compile/i;
/** In source code, a sign of publishing, network or database access, or a credential. */
const UNSAFE_SOURCE = joinPatterns(
  [
    /publish|deploy|upload|release|['" ]push\b|TOKEN|SECRET|PASSWORD|API_KEY/,
    /\b(curl|wget|scp|ssh|rsync|docker|aws|gh|urllib|requests|axios)\b|fetch\(|['":]https?['"]/,
    /DATABASE_URL|\b(httpx|boto3|smtplib|nodemailer|pg|psycopg2?|mysql2?|mongo\w*|redis|knex|prisma|sqlalchemy)\b/,
  ],
  'i',
);

const createOmission = (omissionReason: OmittedCheck['reason']): Analysis => ({ keys: [], omissionReason });

export const analyzeCommand = (files: RepoFiles, directory: string, command: string): Promise<Analysis> =>
  analyzeSimpleCommand({ files, directory, visited: new Set() }, command);

async function combineAnalyses(pending: Promise<Analysis>[]): Promise<Analysis> {
  const analyses = await Promise.all(pending);
  const reasons = analyses.flatMap(({ omissionReason }) => omissionReason ?? []);
  return {
    keys: analyses.flatMap(({ keys }) => keys),
    omissionReason: reasons.includes('publishes') ? 'publishes' : reasons[0],
  };
}

/** Returns false if `name` has been followed in `scope.directory` before. */
function markVisited({ directory, visited }: Scope, name: string): boolean {
  const key = `${directory}\0${name}`;
  return !visited.has(key) && Boolean(visited.add(key));
}

async function analyzeScript(scope: Scope, script: string): Promise<Analysis> {
  const commands = splitCommands(script);
  if (!commands) return createOmission('unknown');
  let { directory } = scope;
  return combineAnalyses(
    commands.flatMap((command) => {
      const target = /^cd (\w[\w./-]*)$/.exec(command)?.[1];
      if (target) directory = posix.join(directory, target, '.');
      return target ? [] : analyzeSimpleCommand({ ...scope, directory }, command);
    }),
  );
}

async function analyzeSimpleCommand(scope: Scope, text: string): Promise<Analysis> {
  const hasOperator = /[;|&<>(){}\\\n]/.test(stripQuotedText(text));
  if (!hasOperator && !/[$`]/.test(text) && BUILD_LOCAL_COMMAND.test(text)) return { keys: [] };
  if (PUBLISH_COMMAND.test(text)) return createOmission('publishes');
  if (/[$`]/.test(text)) return createOmission('environment');
  if (hasOperator) return createOmission('unknown');
  let command = stripAssignments(text);
  while (WRAPPER.test(command)) command = stripAssignments(command.replace(WRAPPER, ''));
  if (WRITE_FLAG.test(command.replace(/^(npm|pnpm)\b(.*?) -w\b/, '$1$2'))) return createOmission('writes');

  // PHP projects commit their tools.
  const tool = TOOLS.find(({ pattern }) => pattern.test(command.replace(/^(\.\/)?tools\/(?=php|psalm)/, '')));
  if (tool) return { keys: [`${scope.directory}\0${tool.suite ?? command}`] };
  const [program = '', ...args] = (command.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) =>
    word.replace(/^(['"])(.*)\1$/, '$2'),
  );
  if (/^(npm|pnpm|yarn|bun|turbo)$/.test(program)) return analyzePackageCommand(scope, program, args);
  if (/^(run-s|run-p|npm-run-all)$/.test(program)) {
    const names = args.filter((word) => !word.startsWith('-'));
    return combineAnalyses(names.map((name) => analyzePackageCommand(scope, 'npm', ['run', name])));
  }
  if (program === 'composer')
    return analyzeComposerScript(
      scope,
      args.filter((word) => !/^run(-script)?$/.test(word)),
    );
  if (program === 'make') return analyzeMakeTargets(scope, args);
  const file = /^(node|tsx|python3?|ruby|php|(ba)?sh)$/.test(program) ? args[0] : program.includes('/') && program;
  // Inside a script, that script's name has shown the purpose.
  const isCheck = file && (CHECK_NAME.test(posix.basename(file)) || [...scope.visited].some(isCheckScriptKey));
  return isCheck ? analyzeFile(scope, posix.join(scope.directory, file)) : createOmission('unknown');
}

const isCheckScriptKey = (key: string): boolean => CHECK_NAME.test(key.slice(key.indexOf('\0')));

const MEMBER_OPTION = /^(--filter|-F|--workspace|-w)$/;
const WORKSPACE_FLAG = /^(-r|--recursive|--workspaces|-ws|(--filter|--workspace)=.*)$/;
/** Without `run`, these start the package manager's own command, even if a script has the same name. */
const BUILT_IN_COMMAND =
  /^(version|pack|link|unlink|install|update|upgrade|add|remove|prune|dedupe|patch|init|create|tag|config|cache|exec)$/;
const DIRECTORY_OPTION = /^(--prefix|--dir|--cwd|-C)$/;

/** A command that selects members of a workspace is read-only if its script is so in every member. */
async function analyzePackageCommand(scope: Scope, program: string, args: string[]): Promise<Analysis> {
  let { directory } = scope;
  let selectsMembers = program === 'turbo';
  const words: string[] = [];
  for (const [index, word] of args.entries()) {
    const option = args[index - 1] ?? '';
    if (DIRECTORY_OPTION.test(option)) directory = posix.join(directory, word, '.');
    else if (MEMBER_OPTION.test(option) || WORKSPACE_FLAG.test(word)) selectsMembers = true;
    else if (/^--(prefix|dir|cwd)=/.test(word)) return createOmission('unknown');
    else if (!word.startsWith('-')) words.push(word);
  }
  if (program !== 'turbo' && BUILT_IN_COMMAND.test(words[0] ?? '')) return createOmission('unknown');
  const [name = '', ...otherNames] = /^run(-script)?$/.test(words[0] ?? '') ? words.slice(1) : words;
  const files = selectDirectory(scope.files, directory);
  const manifestPaths = selectsMembers
    ? files.paths.filter((path) => path.endsWith('/package.json'))
    : ['package.json'];
  const scriptNames = program === 'turbo' ? [name, ...otherNames, ...(await listTurboDependencies(files))] : [name];
  const analyses: Promise<Analysis>[] = [];
  for (const path of manifestPaths) {
    const { scripts = {} } = (await readManifest(files, path)) ?? {};
    const packageScope = { ...scope, directory: posix.join(directory, posix.dirname(path)) };
    for (const scriptName of scriptNames.filter((candidate) => Object.hasOwn(scripts, candidate))) {
      const script = [`pre${scriptName}`, scriptName, `post${scriptName}`].map((key) => scripts[key] ?? '').join('\n');
      analyses.push(analyzeScript(packageScope, markVisited(packageScope, scriptName) ? script : ''));
    }
  }
  if (analyses.length > 0) {
    const analysis = await combineAnalyses(analyses);
    // A filter runs only some of the members' scripts, so it covers no other command.
    const isFiltered = args.some((word) => MEMBER_OPTION.test(word.replace(/=.*/, '')));
    return isFiltered ? { ...analysis, keys: [`${directory}\0${args.join(' ')}`] } : analysis;
  }
  // pnpm, Yarn and Bun run an installed program if no script has that name.
  const command = args.slice(args.indexOf(name)).join(' ');
  const isTool = program !== 'npm' && TOOLS.some(({ pattern }) => pattern.test(command));
  return isTool ? analyzeSimpleCommand({ ...scope, directory }, command) : createOmission('unknown');
}

/** The tasks that Turborepo may run before the one that it is given. */
async function listTurboDependencies(files: RepoFiles): Promise<string[]> {
  const lists = (await files.read('turbo.json')).match(/(?<="dependsOn"\s*:\s*\[)[^\]]*/g) ?? [];
  return lists.flatMap((list) => list.match(/[\w:-]+(?=")/g) ?? []);
}

async function analyzeComposerScript(scope: Scope, [name = '']: string[]): Promise<Analysis> {
  const manifest = await readManifest(selectDirectory(scope.files, scope.directory), 'composer.json');
  if (!manifest || !Object.hasOwn(manifest.scripts, name)) return createOmission('unknown');
  const script = (manifest.scripts[name] ?? '').replace(/^@php /gm, '').replace(/^@(composer )?/gm, 'composer ');
  return analyzeScript(scope, markVisited(scope, name) ? script : '');
}

async function analyzeMakeTargets(scope: Scope, args: string[]): Promise<Analysis> {
  const files = selectDirectory(scope.files, scope.directory);
  const { rules, expandVariables } = await readMakefile(files);
  const analyzeTarget = async (target: string): Promise<Analysis> => {
    const rule = rules.get(target);
    if (!rule) return files.paths.includes(target) ? { keys: [] } : createOmission('unknown');
    if (!markVisited(scope, `make ${target}`)) return { keys: [] };
    const recipe = rule.recipe.map((line) => analyzeScript(scope, expandVariables(line)));
    return combineAnalyses([...rule.prerequisites.map(analyzeTarget), ...recipe]);
  };
  const targets = args.filter((word) => !/^-(j\d*|[sk])$/.test(word));
  return targets.length > 0 ? combineAnalyses(targets.map(analyzeTarget)) : createOmission('unknown');
}

/** A shell script must consist of known commands. Source code is searched, with the files that it names. */
async function analyzeFile(scope: Scope, path: string): Promise<Analysis> {
  const { files } = scope;
  if (!files.paths.includes(path)) return createOmission('unknown');
  if (!markVisited(scope, path)) return { keys: [] };
  const text = normalizeLineEndings(await files.read(path));
  if (/\.(ba)?sh$/.test(path) || /^#!.*\b(ba)?sh\b/.test(text)) return analyzeScript(scope, text);
  if (UNSAFE_SOURCE.test(text) || text.includes('\0')) return createOmission('unknown');
  const namedPaths = (text.match(/(?<=['"\s])[\w.-]*[./][\w./-]+(?=['"\s])/g) ?? [])
    .flatMap((name) => [posix.join(posix.dirname(path), name), posix.join(scope.directory, name)])
    .flatMap((name) => ['', '.js', '.ts', '.rb', '/index.js'].map((suffix) => name + suffix))
    .filter((name) => /\.([cm]?[jt]s|py|rb|php|sh)$/.test(name) && files.paths.includes(name));
  const { omissionReason } = await combineAnalyses(namedPaths.map((name) => analyzeFile(scope, name)));
  return { keys: [path], omissionReason };
}
