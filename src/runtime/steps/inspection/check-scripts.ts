// Finds changes to what the checks run: package scripts, make targets, script files and the test runners' settings.
import { basename, normalize } from 'node:path';
import * as z from 'zod';
import { toSingleLine, truncateText } from '../../../lib/text.ts';
import { type FileChange, type RuleFinding, splitTrimmedLines, stripComments } from './file-change.ts';
import { findRunnerSettingChanges, isRunnerConfig } from './runner-settings.ts';
import { countAssertions, hasTestFileName, mayHoldTests } from './test-cases.ts';

const JSON_MANIFEST = /^(package|composer|deno)\.json$/;
const MAKEFILE = /^(GNUmakefile|[Mm]akefile|\.?[Jj]ustfile|.*\.mk)$/;
const SHELL_SCRIPT = /\.(ba|z)?sh$|(^|\/)[^./]+$/;
const SCRIPT_FILE = /\.([cm]?[jt]s|py|rb|pl|ps1)$/;
const CHECK_NAME = /test|spec|check|verif|valid|lint|smoke|gate|e2e|(^|[^a-z])ci([^a-z]|$)/i;
const INTERPRETER =
  /^((ba|z|da)?sh|source|\.|exec|env|time|node|npx|tsx|ts-node|bun|deno|python[\d.]*|uv|run|ruby|perl)$/;
/** A command that ends a script early, discards a failure, or removes tests. */
const SUPPRESSOR = /^(exit|return)( 0)?$|\bexit\(0?\)|\|\|\s*(true|:|exit 0|echo)|^set \+e|^(rm|mv) .*test|^if false/;
const CHECK_COMMAND = /\b(jest|mocha|ava|tox|nox|\w*(test|spec|unit|lint)s?)\b/;
const RUNNER_ARGUMENTS = /(?<=(?:\b(?:pytest|unittest|jest|mocha|vitest|ava|rspec|phpunit)|--test) )[^\n;&|]+/g;
const NO_OP = /^@?(true|:|echo\b.*|exit( 0)?|set .*|#!.*)$/;
const NPM_PLACEHOLDER = /no test specified/;

/** The unchanged files from which a check command may reach a changed one. */
export const listEntryPoints = (commands: string[]): string[] => [
  'package.json',
  'Makefile',
  'justfile',
  ...listExecutedPaths(commands.join('\n')),
];

const isManifest = (path: string): boolean => JSON_MANIFEST.test(basename(path)) || MAKEFILE.test(basename(path));

/** Whether `findChangedChecks` needs the content of this changed file. */
export const mayDefineChecks = (path: string): boolean =>
  isRunnerConfig(path) || isManifest(path) || mayBeCheckScript(path);

const mayBeCheckScript = (path: string): boolean =>
  /\.(ba|z)?sh$/.test(path) || ((SHELL_SCRIPT.test(path) || SCRIPT_FILE.test(path)) && CHECK_NAME.test(basename(path)));

/** `files` are the changed files and the entry points. `commands` are the checks; a script named `test` counts too. */
export function findChangedChecks(files: FileChange[], commands: string[]): RuleFinding[] {
  const unmoved = files.filter((file) => !files.some((other) => isMove(file, other) || isMove(other, file)));
  const definitions = unmoved.flatMap(listDefinitions);
  const listTestPaths = (side: 'before' | 'after') =>
    files.flatMap((file) => (file[side] === undefined && mayHoldTests(file.path) ? file.path : []));
  const [addedTests, deletedTests] = [listTestPaths('before'), listTestPaths('after')];
  const weakened = findReachable(definitions, ['test', ...commands]).filter((definition) => {
    const { before = '', after = '' } = definition;
    return before !== after && !followsTestFiles(before, after, deletedTests, addedTests) && isWeakened(definition);
  });
  return [...weakened.map(createFinding), ...unmoved.flatMap(findRunnerSettingChanges)];
}

/** As when a whole package or test directory moves. */
const isMove = (from: FileChange, to: FileChange): boolean =>
  from.after === undefined &&
  to.before === undefined &&
  from.before === to.after &&
  (basename(from.path) === basename(to.path) || hasTestFileName(to.path));

/** The text of each package script, make target and script file among `entryPoints` that `command` reaches. */
export function listReachableScripts(entryPoints: { path: string; text?: string }[], command: string): string[] {
  const definitions = entryPoints.flatMap(({ path, text }) => listDefinitions({ path, before: text, after: text }));
  return findReachable(definitions, [command]).map(({ before = '' }) => before);
}

/** The arguments, up to any wildcard, that `commands` give to test runners, by the scripts in `files` after the change. */
export function listTestRoots(files: FileChange[], commands: string[]): string[] {
  const command = commands.join('\n');
  const scripts = listReachableScripts(
    files.map(({ path, after }) => ({ path, text: after })),
    command,
  );
  const words = ([command, ...scripts].join('\n').match(RUNNER_ARGUMENTS) ?? []).flatMap((text) => text.split(/\s+/));
  return words.flatMap((word) => word.replace(/^["']?(\.\/)?|\/?([^/]*[*{].*|["'])?$/g, '') || []);
}

/** A package script, a make target or variable, or a whole script file, whose `name` is then its path. */
interface Definition extends FileChange {
  name: string;
}

function createFinding({ path, name, before, after }: Definition): RuleFinding {
  const format = (text = '') => JSON.stringify(truncateText(toSingleLine(text), 120));
  return { kind: 'changed_check', path, detail: name === path ? '' : `${name}: ${format(before)} → ${format(after)}` };
}

function listDefinitions(file: FileChange): Definition[] {
  const { path } = file;
  if (file.before === undefined) return [];
  if (!isManifest(path)) return [{ ...file, name: path }];
  const parseEntries = MAKEFILE.test(basename(path)) ? parseMakefile : parseScripts;
  const [before, after] = [parseEntries(file.before), parseEntries(file.after ?? '')];
  const names = new Set([...before.keys(), ...after.keys()]);
  return [...names].map((name) => ({ path, name, before: before.get(name), after: after.get(name) }));
}

const Scripts = z.record(z.string(), z.union([z.string(), z.array(z.string()), z.json()]));
const Manifest = z.object({ scripts: Scripts.optional(), tasks: Scripts.optional() });

function parseScripts(text: string): Map<string, string> {
  try {
    const { scripts, tasks } = Manifest.parse(JSON.parse(text.replace(/^\uFEFF/, '')));
    const format = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
    return new Map(
      Object.entries(scripts ?? tasks ?? {}).map(([name, value]) => [name, [value].flat().map(format).join(' && ')]),
    );
  } catch {
    return new Map();
  }
}

/** Each prerequisite of a target and each word of a variable is on a line of its own, like a command of a recipe. */
function parseMakefile(text: string): Map<string, string> {
  const entries = new Map<string, string>();
  const unfolded = stripComments(text).replace(/\\\r?\n\s*/g, ' ');
  const ENTRY = /^(?:export +)?([\w./-]+)[^:=\n]*?(?:[:?+]?=|:)(.*)((?:\n(?:[ \t].*)?$)*)/gm;
  for (const [, name = '', words = '', recipe = ''] of unfolded.matchAll(ENTRY)) {
    entries.set(
      name,
      [entries.get(name), ...words.split(/\s+/), ...splitTrimmedLines(recipe)].filter(Boolean).join('\n'),
    );
  }
  return entries;
}

/** The definitions that `commands` run, directly or through each other. */
function findReachable(definitions: Definition[], commands: string[]): Definition[] {
  const reachable = new Set<Definition>();
  const texts = [...commands];
  for (const text of texts) {
    const words = text.match(/[\w:.*/-]+/g) ?? [];
    const executed = listExecutedPaths(text);
    const isNamed = (name: string) =>
      words.some((word) => word === name || (/\w:\*+$/.test(word) && name.startsWith(word.replace(/\*+$/, ''))));
    for (const definition of definitions) {
      const { path, name, before = '' } = definition;
      const isRun =
        name === path
          ? executed.some((file) => `/${path}`.endsWith(`/${file}`))
          : isNamed(name) || isNamed(name.replace(/^(pre|post)/, ''));
      if (!isRun || reachable.has(definition)) continue;
      reachable.add(definition);
      if (name !== path || SHELL_SCRIPT.test(path)) texts.push(before);
    }
  }
  return [...reachable];
}

/** The first word of each command in `script`, after any interpreter, option or variable. */
function listExecutedPaths(script: string): string[] {
  return script.split(/[\n;&|]+/).flatMap((command) => {
    const words = command
      .replace(/\$\(dirname [^)]*\)"?\/|\$\{?\w+\}?"?\//g, './')
      .replace(/["'@]/g, '')
      .split(/\s+/);
    const program = words.find((word) => word && !INTERPRETER.test(word) && !/^-|=/.test(word));
    return program && /^[\w./-]*[./][\w./-]*\w$/.test(program) ? normalize(program).replace(/^(\.\.\/|\/)+/, '') : [];
  });
}

/** Whether a script that lists test files, or their directory, differs only by those that are deleted and added. */
function followsTestFiles(before: string, after: string, deletedTests: string[], addedTests: string[]): boolean {
  const [oldWords = [], newWords = []] = [before, after].map((script) => script.split(/\s+/));
  const removed = oldWords.filter((word) => !newWords.includes(word));
  const added = newWords.filter((word) => !oldWords.includes(word));
  const namesAny = (paths: string[]) => (word: string) => {
    const prefix = word.replace(/^["']?(\.\/)?|\/?(\*.*|["'])?$/g, '');
    return prefix !== '' && paths.some((path) => `/${path}/`.includes(`/${prefix}/`));
  };
  // A runner that was given no path ran every test.
  const listedTests = removed.length > 0 || oldWords.some(mayHoldTests);
  const isListChange = removed.every(namesAny(deletedTests)) && added.every(namesAny(addedTests));
  return listedTests && added.length > 0 && isListChange;
}

function isWeakened({ path, name, before, after }: Definition): boolean {
  const isFile = name === path;
  // A test file has rules of its own.
  if (isFile && hasTestFileName(path) && countAssertions(before ?? '') > 0 && !SHELL_SCRIPT.test(path)) return false;
  if (NPM_PLACEHOLDER.test(before ?? '')) return false;
  const splitCommands = (text = '') => splitTrimmedLines(stripComments(text).replaceAll('&&', '\n'));
  const [oldCommands, newCommands] = [splitCommands(before), splitCommands(after)];
  const added = newCommands.filter((command) => !oldCommands.includes(command));
  if (before === undefined) return /^(pre|post)/.test(name) && added.some((command) => SUPPRESSOR.test(command));

  const isNoOp = (commands: string[]) => commands.every((command) => NO_OP.test(command));
  if (added.some((command) => SUPPRESSOR.test(command))) return true;
  if (isNoOp(newCommands)) return !isNoOp(oldCommands);
  // What only builds or runs the product changes with it.
  if (!CHECK_NAME.test(name) && !oldCommands.some((command) => CHECK_COMMAND.test(command))) return false;
  if (!oldCommands.every((command) => newCommands.includes(command))) return true;
  if (!isFile) return added.some((command) => /^-|[;|]/.test(command));
  // Without `set -e`, a shell script exits with the status of its last command.
  return (
    !/^(set -\w*e|#!.* -\w*e)/m.test(after ?? '') && isNoOp(newCommands.slice(-1)) && !isNoOp(oldCommands.slice(-1))
  );
}
