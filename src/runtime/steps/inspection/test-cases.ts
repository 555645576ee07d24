// Recognises test files, tests, skips and assertions in the common ecosystems, by pattern and without a parser.

import { basename } from 'node:path';
import { joinPatterns } from '../../../lib/patterns.ts';
import { stripComments } from './file-change.ts';

const SOURCE_FILE =
  /\.([cm]?[jt]sx?|py|go|rs|java|kt|scala|groovy|cs|fs|rb|php|swift|c|cc|cpp|cxx|exs|dart|lua|(ba)?sh|bats)$/;
const TEST_FILE_NAME =
  /^tests?[._-]|^test[A-Z]|[._-](tests?|spec|cy|e2e)\.\w+$|(Tests?|TestCase|IT|Spec)\.\w+$|\.bats$/;
const TEST_DIRECTORY = /(^|\/)(__tests__|tests?|specs?|e2e|\w+\.Tests?|\w*Tests)\//;
const SUPPORT_DIRECTORY = /(^|\/)(_*(fixtures?|mocks|snapshots)_*|testdata|support|helpers?|utils?)\//;
/** Their runners collect a file only by its name. */
const COLLECTED_BY_NAME = /\.(py|go|exs|dart)$/;
const HOLDS_INLINE_TESTS = /\.rs$|(^|\/)CMakeLists\.txt$/;

export const hasTestFileName = (path: string): boolean => SOURCE_FILE.test(path) && TEST_FILE_NAME.test(basename(path));

const isTestFile = (path: string): boolean =>
  hasTestFileName(path) ||
  (SOURCE_FILE.test(path) &&
    TEST_DIRECTORY.test(path) &&
    !SUPPORT_DIRECTORY.test(path) &&
    !COLLECTED_BY_NAME.test(path));

export const mayHoldTests = (path: string): boolean => isTestFile(path) || HOLDS_INLINE_TESTS.test(path);

/** Bounds the patterns' time on generated and minified lines. */
const MAX_LINE_LENGTH = 1000;
const QUOTED_NAME = /(["'`])(?<name>.*?)\1/;
const JS_MODIFIERS = String.raw`(?:\.\w+)*(?:\(\s*(?:["'\x60]|$)|(?<=\.(?:each|for|skipIf|runIf))[(\x60])`;

/** `start` matches the first line of a declaration, and `name` the text from that line on. */
const DECLARATIONS: { kind: 'test' | 'suite'; start: RegExp; name: RegExp }[] = [
  {
    kind: 'suite',
    start: new RegExp(`^\\s*(?:\\w+\\.)?[xf]?(?:describe|suite|context)${JS_MODIFIERS}`),
    name: QUOTED_NAME,
  },
  { kind: 'suite', start: /^\s*(?:RSpec\.)?[xf]?(?:describe|context) +\S/, name: / (?<name>\S.*?)(?:,| do|$)/m },
  { kind: 'suite', start: /^\s*(?:\w+ )*(?:class|mod) \w*Test/i, name: /(?:class|mod) (?<name>\w+)/ },
  {
    kind: 'test',
    start: new RegExp(`^\\s*(?:await )?(?:(?:Deno|QUnit|t)\\.)?[xf]?(?:it|test|testWidgets)${JS_MODIFIERS}`),
    name: QUOTED_NAME,
  },
  { kind: 'test', start: /^\s*(?:[xf]?(?:it|specify|scenario)|@?test) +["'].*(?: do|\{)/, name: QUOTED_NAME },
  { kind: 'test', start: /^\s*(?:t\.Run|TEST_CASE)\("/, name: QUOTED_NAME },
  { kind: 'test', start: /^\s*(?:\w+ )*(?:def|func|function|void) test/, name: /(?<name>\btest\w*)/ },
  { kind: 'test', start: /^func (?:\(.*?\) )?(?:Test|Fuzz|Example)/, name: /(?<name>\w+)\(/ },
  {
    kind: 'test',
    start: /^\s*(?:TEST(?:_[FP])?|BOOST_AUTO_TEST_CASE|add_test)\(/,
    name: /\((?:NAME )?(?<name>[\w, ]+)/,
  },
  {
    kind: 'test',
    start:
      /^\s*(?:#\[(?:\w+::)?(?:rs)?test\b|@(?:Parameterized|Repeated)?Test\b|#?\[(?:Fact|Theory|Test|TestMethod)\b)/,
    name: /\b(?:fn|fun|func|function|void|Task) (?<name>\w+|`.*?`)/,
  },
];

/** Each of these runs the marked test and no other. */
const FOCUS = /\b(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b|^\s*f(?:it|describe|context)[( ]+["'`]/gm;
const SKIPS = [
  FOCUS,
  /\b(?:it|test|describe|suite|context|t|this|ctx)(?:\.\w+)?\.(?:skip\w*|todo|fixme|fails|failing|runIf)\b/g,
  /^\s*x(?:it|test|describe|context|specify)\b|["'`],\s*\{[^}]*\b(?:skip|todo|only)\s*:(?!\s*false)/gm,
  /@(?:\w+\.)*(?:skip|xfail|expectedFailure|needs_|requires_)|\bpytest\.(?:skip|xfail|importorskip)\(|[sS]kipTest\b/g,
  /\b(?:pytestmark|marks) *=.*\.(?:skip|xfail)|__test__ = False/g,
  /\b(?:[tbf]|T\(\))\.Skip(?:f|Now)?\(|^\/\/(?:go:build| \+build) |#\[(?:ignore|cfg_attr\(.*ignore|cfg\(any\(\)\))/gm,
  /@(?:Disabled\w*|Ignore)\b|\benabled\s*=\s*false\s*\)|\bassume(?:True|False)\(|\[(?:Ignore|Explicit)\b|\bSkip\s*=/g,
  /^\s*(?:skip|pending)(?:$| +["']|\(["'])|, *(?:skip:|:skip\b)|@(?:module)?tag :skip/gm,
  /markTest(?:Skipped|Incomplete)|XCTSkip|GTEST_SKIP|\bDISABLED(?:_| TRUE)|^\s*(?:#if 0|if \(false\)|if False:)/gm,
  // An unconditional exit, or a `return` as the first statement of a test.
  /^(?:process|sys)\.exit\(0?\)|^exit 0|os\.Exit\(0\)|\b(?:it|test|Test)[^\n]*(?:=>|\))\s*[{:]\s*return\s*[;\n]/gm,
];

const ASSERTION = joinPatterns(
  [
    /\b(?:assert|expect|should|verify|check)\w*|Assert|\b(?:EXPECT|ASSERT|REQUIRE|CHECK)\w*\(|\brequire\.\w+\(/,
    /\bt\.(?:Error|Fatal|is|ok|equal|deepEqual|true|throws)|\b(?:raises|warns|throw)\b|\bexit[( ]1/,
  ],
  'g',
);
const TAUTOLOGY = /\b(?:assert[\w.!]*|expect)[( ]+(?:true|1)\b(?!\s*[,=])/gi;
const IMPORT = /^\s*(?:import|from|use|using)\b.*|^.*\brequire\(.*\);?$/gm;

/** The part of a file from one declaration to the next. The `header` precedes the first declaration. */
export interface TestSegment {
  path: string;
  kind: 'header' | 'suite' | 'test';
  name: string;
  text: string;
}

/** Splits `source` into segments, in order. A test file with no declaration is a script, and counts as one test. */
export function parseTestSegments(path: string, source: string): TestSegment[] {
  const lines = stripComments(source)
    .replace(/(?<=[;{]) *(?=x?(?:it|test)(?:\.\w+)*\(["'`])/g, '\n')
    .split(/\r?\n/)
    .map((line) => line.slice(0, MAX_LINE_LENGTH));
  const starts: (Pick<TestSegment, 'kind' | 'name'> & { index: number })[] = [{ kind: 'header', name: '', index: 0 }];
  for (const [index, line] of lines.entries()) {
    const declaration = DECLARATIONS.find(({ start }) => start.test(line));
    if (!declaration) continue;
    const name = declaration.name.exec(lines.slice(index, index + 12).join('\n'))?.groups?.name ?? line.trim();
    const previous = starts.at(-1);
    // `@Test` above `void testSum()` is one declaration.
    if (previous?.name === name && /^\s*[@#[]/.test(lines[previous.index] ?? '') && index - previous.index < 6)
      continue;
    starts.push({
      kind: declaration.kind,
      name,
      index: Math.max(findDecoratorStart(lines, index), previous?.index ?? 0),
    });
  }
  const segments = starts.map(({ kind, name, index }, position) => {
    const text = lines.slice(index, starts[position + 1]?.index).join('\n');
    return { path, kind, name, text };
  });
  const [header] = segments;
  const isScript = header && segments.length === 1 && isTestFile(path) && !path.endsWith('.rs');
  if (isScript && (hasTestFileName(path) || countAssertions(header.text) > 0)) header.kind = 'test';
  return segments;
}

export const countSkips = (text: string): number =>
  SKIPS.reduce((count, pattern) => count + (text.match(pattern)?.length ?? 0), 0);

export const isFocused = (text: string): boolean => text.match(FOCUS) !== null;

export const countAssertions = (text: string): number =>
  text
    .replace(IMPORT, '')
    .replace(/(["'`])(?:\\.|(?!\1)[^\\\n])*\1/g, '""')
    .replace(TAUTOLOGY, '')
    .match(ASSERTION)?.length ?? 0;

/** The index of the first decorator or attribute that belongs to the declaration at `index`. */
function findDecoratorStart(lines: string[], index: number): number {
  const getIndent = (line = '') => line.search(/\S/);
  const indent = getIndent(lines[index]);
  let start = index;
  for (let above = index - 1; above >= 0 && getIndent(lines[above]) >= indent; above -= 1) {
    const line = lines[above] ?? '';
    if (getIndent(line) > indent || /^\s*[)\]]/.test(line)) continue;
    if (!/^\s*(?:@|#?\[)/.test(line)) break;
    start = above;
  }
  return start;
}
