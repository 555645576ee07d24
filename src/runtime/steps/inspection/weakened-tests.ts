import { basename, dirname } from 'node:path';
import { isWithin } from '../../../platform/fs/files.ts';
import { type FileChange, type RuleFinding, splitTrimmedLines } from './file-change.ts';
import {
  countAssertions,
  countSkips,
  hasTestFileName,
  isFocused,
  mayHoldTests,
  parseTestSegments,
  type TestSegment,
} from './test-cases.ts';

/** The share of tokens that a renamed test must have in common with the original. */
const MIN_SIMILARITY = 0.7;
/** Bounds the quadratic search for renamed tests. */
const MAX_COMPARISONS = 1_000_000;
const BOILERPLATE = /^(x?it|test|def|fn|func|self|t|async|await|const|let|assert\w*|expect|to\w*|\w*equals?)$/i;

/**
 * Finds the tests that `changes` delete, skip or strip of assertions. A move or a rename is no finding, unless it leaves
 * `testRoots`, the paths that the checks give to a test runner.
 */
export function findWeakenedTests(changes: FileChange[], testRoots: string[] = []): RuleFinding[] {
  const parseSide = (side: 'before' | 'after') =>
    changes.flatMap(({ path, [side]: text }) =>
      text !== undefined && mayHoldTests(path) ? parseTestSegments(path, text) : [],
    );
  const [before, after] = [parseSide('before'), parseSide('after')];
  const originals = matchSegments(before, after, testRoots);
  const surviving = new Set(originals.values());
  const [oldCounts, newCounts] = [countLines(before), countLines(after)];
  const isRetained = (line: string) => (newCounts.get(line) ?? 0) >= (oldCounts.get(line) ?? 0);

  const findings = before
    .filter((segment) => segment.kind === 'test' && !surviving.has(segment))
    .filter((segment) => !isAbsorbedScript(segment, isRetained))
    .map((segment) => createFinding('deleted_test', segment));
  for (const [index, segment] of after.entries()) {
    const original = originals.get(segment);
    // A skip in a new test weakens nothing. One in a suite or a header applies to the tests that follow it.
    const firstTest = segment.kind === 'test' ? segment : findFirstTest(after, index);
    const affectsExisting = isFocused(segment.text) || (firstTest !== undefined && originals.has(firstTest));
    if (affectsExisting && countSkips(segment.text) > countSkips(original?.text ?? ''))
      findings.push(createFinding('skipped_test', segment));
    else if (original?.kind === 'test' && hasLostAssertions(original, segment, isRetained))
      findings.push(createFinding('removed_assertion', segment));
  }
  return findings;
}

const createFinding = (kind: RuleFinding['kind'], { path, name }: TestSegment): RuleFinding => ({
  kind,
  path,
  detail: name,
});

function findFirstTest(segments: TestSegment[], start: number): TestSegment | undefined {
  for (let index = start; segments[index]?.path === segments[start]?.path; index += 1) {
    if (segments[index]?.kind === 'test') return segments[index];
  }
  return undefined;
}

/** Maps each segment of `after` to its original in `before`: by file and name, then by name, then by content. */
function matchSegments(
  before: TestSegment[],
  after: TestSegment[],
  testRoots: string[],
): Map<TestSegment, TestSegment> {
  const originals = new Map<TestSegment, TestSegment>();
  const unmatched = new Set(before);
  const match = (segment: TestSegment, original: TestSegment | undefined) => {
    if (!original) return;
    originals.set(segment, original);
    unmatched.delete(original);
  };
  const listRemaining = () => after.filter((segment) => !originals.has(segment));
  const isCandidate = (original: TestSegment, { path }: TestSegment) =>
    unmatched.has(original) && !isUncollected(original.path, path, testRoots);

  const keyFunctions = [
    ({ path, name }: TestSegment) => `${path}\0${name}`,
    ({ path, kind, name }: TestSegment) => `${kind}\0${name || basename(path)}`,
  ];
  for (const getKey of keyFunctions) {
    const index = new Map<string, TestSegment[]>();
    for (const original of unmatched) {
      if (!index.get(getKey(original))?.push(original)) index.set(getKey(original), [original]);
    }
    for (const segment of listRemaining()) {
      const sameKeySegments = index.get(getKey(segment))?.filter((original) => isCandidate(original, segment)) ?? [];
      match(segment, sameKeySegments.find(({ text }) => text === segment.text) ?? sameKeySegments[0]);
    }
  }

  const remaining = listRemaining();
  if (remaining.length * unmatched.size > MAX_COMPARISONS) return originals;
  const candidates = [...unmatched].map((original) => ({ original, tokens: tokenizeSegment(original) }));
  for (const segment of remaining) {
    const segmentTokens = tokenizeSegment(segment);
    const similar = candidates.find(
      ({ original, tokens }) =>
        original.kind === segment.kind &&
        isCandidate(original, segment) &&
        getSimilarity(tokens, segmentTokens) >= MIN_SIMILARITY,
    );
    match(segment, similar?.original);
  }
  return originals;
}

/** A rename such as `a.test.js` to `a.old.js`, or a move into `disabled/` or out of `testRoots`, hides a file from its runner. */
function isUncollected(from: string, to: string, testRoots: string[]): boolean {
  const isSelected = (path: string) => testRoots.some((root) => isWithin(path, root));
  if (isSelected(from) && !isSelected(to)) return true;
  const isDisabled = (path: string) => /(^|[/._-])(disabled|skip(ped)?|ignored?|bak|quarantined?)[/._-]/i.test(path);
  const losesName = hasTestFileName(from) && !hasTestFileName(to) && dirname(from) === dirname(to);
  return losesName || (isDisabled(to) && !isDisabled(from));
}

const tokenizeSegment = ({ name, text }: TestSegment): Set<string> =>
  new Set((text.replace(name, '').match(/\w+/g) ?? []).filter((token) => !BOILERPLATE.test(token)));

/** The Dice coefficient of two sets. */
function getSimilarity(left: Set<string>, right: Set<string>): number {
  const total = left.size + right.size;
  return total === 0 ? 1 : (2 * [...left].filter((token) => right.has(token)).length) / total;
}

type LinePredicate = (line: string) => boolean;

function countLines(segments: TestSegment[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of segments.flatMap(({ text }) => splitTrimmedLines(text)))
    counts.set(line, (counts.get(line) ?? 0) + 1);
  return counts;
}

const listAssertionLines = (text: string): string[] => splitTrimmedLines(text).filter(countAssertions);

/** A test script whose assertions have all moved into other tests. */
function isAbsorbedScript({ name, text }: TestSegment, isRetained: LinePredicate): boolean {
  const assertions = listAssertionLines(text);
  return name === '' && assertions.length > 0 && assertions.every(isRetained);
}

/** True if assertions are gone, and the test has either none left or nothing in their place. */
function hasLostAssertions(original: TestSegment, current: TestSegment, isRetained: LinePredicate): boolean {
  const count = countAssertions(current.text);
  if (count >= countAssertions(original.text)) return false;
  if (listAssertionLines(original.text).every(isRetained)) return false;
  const originalLines = new Set(splitTrimmedLines(original.text));
  return count === 0 || listAssertionLines(current.text).every((line) => originalLines.has(line));
}
