import type { Config } from '../engine/spec.ts';

const CODE_AND_QUOTES = /```[\s\S]*?```|`[^`\n]*`|"[^"\n]{0,200}"|“[^”\n]{0,200}”/g;

/** Chinese sentences borrow English nouns freely, but not these, so each is strong evidence of English. */
const ENGLISH_FUNCTION_WORDS = new Set(
  'a an the to of in on for and or with is are be that it from as by into should'.split(' '),
);

export function detectLanguage(objective: string): Config['language'] {
  const prose = objective.replace(CODE_AND_QUOTES, ' ').trim() || objective;
  const hanCount = prose.match(/\p{Script=Han}/gu)?.length ?? 0;
  const japaneseOrKorean = prose.match(/[\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/gu)?.length ?? 0;
  let otherScore = japaneseOrKorean * 3;
  for (const token of prose.match(/[!-~]+/g) ?? []) {
    // Identifiers, paths and URLs belong to no language.
    const word = /^\(?([A-Za-z][a-z]*)[.,:;!?)]*$/.exec(token)?.[1];
    if (word) otherScore += ENGLISH_FUNCTION_WORDS.has(word.toLowerCase()) ? 4 : 1;
  }
  return hanCount > 0 && hanCount >= otherScore ? 'zh' : 'en';
}
