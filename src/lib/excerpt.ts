/** Keeps the first and last characters of `text`, `maxLength` in total, with a marker between them. */
export function truncateMiddle(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const headLength = Math.floor(maxLength / 2);
  const truncated = `${text.slice(0, headLength)} [… ${text.length - maxLength} characters left out …] ${text.slice(headLength - maxLength)}`;
  // Truncation may split a surrogate pair, which some APIs reject.
  return truncated.replace(/\p{Surrogate}/gu, '');
}
