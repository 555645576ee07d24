import { collapseWhitespace } from '../../../lib/text.ts';
import type { Hypothesis } from './schemas.ts';

/** A pitfall is one line: the hypothesis, this separator, then the failure. */
export const PITFALL_SEPARATOR = ' — ';

/** Restricts a pitfall to the primary `metric`, because the same change may improve another metric. */
export const formatMetricScope = (metric: string): string => `${METRIC_SCOPE_PREFIX}${metric})`;
const METRIC_SCOPE_PREFIX = ' (only for ';

/** Shorter phrases, such as "cache", occur in too many unrelated hypotheses. */
const MIN_WORD_COUNT = 3;
const STOP_WORDS = new Set('a an the of to in on for with by and or it its is are be that this we will so'.split(' '));

/** Returns the pitfall that `proposal` repeats without new evidence. */
export function findRepeatedPitfall(proposal: Hypothesis, pitfalls: string[], primary: string): string | undefined {
  const { hypothesis, evidence, repeats } = proposal;
  const claims = [hypothesis, repeats ?? ''].map(tokenizeText);
  const repeated = pitfalls.filter((pitfall) => {
    const pitfallWords = tokenizeText(pitfall.split(PITFALL_SEPARATOR)[0] ?? '');
    const applies = !pitfall.includes(METRIC_SCOPE_PREFIX) || pitfall.includes(formatMetricScope(primary));
    return applies && (pitfall === repeats || claims.some((claim) => isSameHypothesis(claim, pitfallWords)));
  });
  // Evidence is new only until a trial has failed with it.
  return evidence?.trim()
    ? repeated.find((pitfall) => normalizeForComparison(pitfall).includes(normalizeForComparison(`: ${evidence}`)))
    : repeated[0];
}

/** Texts that differ only in case and whitespace are duplicates. */
export const normalizeForComparison = (text: string): string =>
  collapseWhitespace(text.normalize('NFKC').toLowerCase());

/** Creates a slug that is valid in a branch name. */
export function createUniqueSlug(text: string, isTaken: (slug: string) => boolean): string {
  const words = normalizeForComparison(text).match(/[a-z0-9]+/g) ?? ['idea'];
  const stem = `${words.join('-')}-`.slice(0, 41).replace(/-[^-]*$/, '');
  let slug = stem;
  for (let n = 2; isTaken(slug); n++) slug = `${stem}-${n}`;
  return slug;
}

function isSameHypothesis(a: Set<string>, b: Set<string>): boolean {
  const [smaller, larger] = a.size <= b.size ? [a, b] : [b, a];
  const isSpecific = smaller.size >= MIN_WORD_COUNT || (smaller.size > 0 && smaller.size === larger.size);
  return isSpecific && [...smaller].every((word) => larger.has(word));
}

/** Chinese has no word separators, so each character bigram is a token. */
function tokenizeText(text: string): Set<string> {
  const pairs = [...normalizeForComparison(text).matchAll(/(?=(\p{sc=Han}{2}))/gu)].map(([, pair = '']) => pair);
  const words =
    normalizeForComparison(text)
      .replace(/\p{sc=Han}/gu, ' ')
      .match(/\d+(\.\d+)?|[\p{L}\p{M}]+/gu) ?? [];
  const stems = words
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => word.replace(/(?<=\p{L}{2})(ing|e[ds]?|s)$/u, ''));
  return new Set([...pairs, ...stems]);
}
