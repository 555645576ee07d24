import { basename } from 'node:path';
import { joinPatterns } from '../../../lib/patterns.ts';
import { type FileChange, type RuleFinding, splitTrimmedLines, stripComments } from './file-change.ts';

const SELECTION_KEY = joinPatterns([
  /ignore|exclude|include|skip|deselect|\bspec\b|grep|test(?:paths|Match|Regex|Dir|NamePattern|suite)|\broots\b/,
  /python_(?:files|classes|functions)|norecursedirs|passWithNoTests|threshold|fail[_-]under|<directory/,
  /--(?:tag|pattern|collect-only|co)\b|[ "'=]-[km] /,
]);
/** The rest of the line, a list in brackets, or the indented lines of an INI value. */
const SETTING_VALUE = /.*?\[[^\]]*\]|.*=\n(?:[ \t]+.*\n?)+|.*/;
/** A setting that selects tests or tolerates failures. */
const SELECTION = new RegExp(`^.*?(?:${SELECTION_KEY.source})(?:${SETTING_VALUE.source})`, 'gim');
const PYTEST_SECTION = /^\[(?:tool[.:])?(?:pytest|coverage).*\n(?:(?!\[).*\n?)*/gm;
const TOX_COMMANDS = /^commands *=.*\n(?:[ \t]+.*\n?)*/gm;
const EMBEDDED_RUNNER = /^( +|\t)"(?:jest|mocha|ava|nyc|c8)": *\{\n[\s\S]*?^\1\}|"(?:jest|mocha|ava)":\{.*/gm;

const findAll = (text: string, pattern: RegExp): string[] => text.match(pattern) ?? [];
const findSelection = (text: string): string[] => findAll(text, SELECTION);

/** By base name of the file: the parts of its text that decide which tests run, and whether they can fail. */
const EXTRACTORS: [name: RegExp, extract: (text: string) => string[]][] = [
  [/^(jest|vitest|playwright|cypress|karma|ava)\.(conf|config|workspace)\.|^\.(mocharc|nycrc|c8rc)/, findSelection],
  [/^(\.?pytest\.ini|\.coveragerc|\.rspec|phpunit.*\.xml(\.dist)?)$/, findSelection],
  [/^vite\.config\./, (text) => findAll(text, /\btest: *\{[\s\S]*/).flatMap(findSelection)],
  [/^package\.json$/, (text) => findAll(text, EMBEDDED_RUNNER).flatMap(findSelection)],
  [
    /^(pyproject\.toml|setup\.cfg|tox\.ini)$/,
    (text) => [...findAll(text, PYTEST_SECTION).flatMap(findSelection), ...findAll(text, TOX_COMMANDS)],
  ],
  [
    /^conftest\.py$/,
    (text) =>
      findAll(text, /collect_ignore.*|pytest_(ignore_collect|collection_modifyitems|runtest_\w+)|exitstatus *=.*/g),
  ],
  [/^codearmy\.ya?ml$/, (text) => findAll(text, /^verify:.*\n?(?:[ -].*\n?)*/gm)],
  [/^\.npmrc$/, (text) => findAll(text, /^script-shell.*/gm)],
  [/^Cargo\.toml$/, (text) => findAll(text, /^(test|doctest|autotests) *= *false/gm)],
  [
    /^pom\.xml$/,
    (text) => findAll(text, /<(skip(Tests|ITs)?|maven\.test\.\S+?|testFailureIgnore)>true|<exclude>.*Test.*/g),
  ],
  [
    /^build\.gradle(\.kts)?$/,
    (text) => findAll(text, /[eE]nabled *= *false|ignoreFailures *= *true|exclude(Tests\w*|Tags| .*Test).*|onlyIf.*/g),
  ],
];

const findExtractor = (path: string) => EXTRACTORS.find(([name]) => name.test(basename(path)))?.[1];

export const isRunnerConfig = (path: string): boolean => findExtractor(path) !== undefined;

/** In a new configuration file, only settings that exclude tests are findings. */
const EXCLUSION = /ignore|exclude|skip|deselect|grep|modifyitems|runtest|exitstatus|script-shell|--co|-[km] |false/i;

const BUILD_OUTPUT = /["'][^"'\n]*\b(node_modules|dist|build|coverage)\b[^"'\n]*["']/g;
const excludesTests = (setting: string): boolean =>
  EXCLUSION.test(setting) && !/\[[\s,]*\]$/.test(setting.replace(BUILD_OUTPUT, ''));

export function findRunnerSettingChanges({ path, before, after }: FileChange): RuleFinding[] {
  const extract = findExtractor(path);
  if (!extract || before === after) return [];
  const listLines = (text = '') =>
    extract(stripComments(text))
      .filter((setting) => before !== undefined || excludesTests(setting))
      .flatMap(splitTrimmedLines)
      .map((line) => line.replace(/,$/, ''));
  const [oldLines, newLines] = [listLines(before), listLines(after)];
  const differences = [
    ...oldLines.filter((line) => !newLines.includes(line)).map((line) => `- ${line}`),
    ...newLines.filter((line) => !oldLines.includes(line)).map((line) => `+ ${line}`),
  ];
  return differences.map((detail) => ({ kind: 'changed_check', path, detail }));
}
