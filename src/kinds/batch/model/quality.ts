import type { BatchSpec } from './spec.ts';

/** Normalizes case, full-width forms, invisible characters and whitespace, so that they cannot hide a term. */
const normalizeText = (text: string): string =>
  text
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replace(/\s+/g, ' ')
    .toLowerCase();

export function findTerms(text: string, terms: string[]): string[] {
  const normalizedText = terms.length > 0 ? normalizeText(text) : '';
  return terms.filter((term) => normalizedText.includes(normalizeText(term)));
}

export function validateLineCount(
  text: string,
  { min = 0, max = Infinity }: BatchSpec['gate']['lines'],
): string | undefined {
  const lines = text === '' ? 0 : text.replace(/\n$/, '').split('\n').length;
  if (lines < min) return `has ${lines} lines, and needs at least ${min}`;
  return lines > max ? `has ${lines} lines, and may have at most ${max}` : undefined;
}

/** Counts the Markdown sections that were changed, added or removed. Each heading starts a section. */
export function countChangedSections(before: string, after: string): number {
  const unmatchedSections = splitSections(before);
  const newSections = splitSections(after).filter((section) => {
    const index = unmatchedSections.indexOf(section);
    return index < 0 || !unmatchedSections.splice(index, 1);
  });
  // Reordering sections counts as one change.
  return Math.max(newSections.length, unmatchedSections.length, before === after ? 0 : 1);
}

function splitSections(text: string): string[] {
  const sections = [''];
  let fence: string | undefined;
  for (const line of text.split(/\r?\n/)) {
    const fenceMarker = /^ {0,3}(`{3,}|~{3,})/.exec(line)?.[1];
    if (!fence && /^ {0,3}#{1,6}(\s|$)/.test(line)) sections.push('');
    if (fenceMarker && (!fence || fenceMarker.startsWith(fence))) fence = fence ? undefined : fenceMarker;
    sections[sections.length - 1] += `${line}\n`;
  }
  return sections.map((section) => section.trim()).filter(Boolean);
}
