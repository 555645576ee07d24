/** Control characters except tab and newline, line separators, and bidirectional formatting characters. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu;

/** Makes `text` safe for a terminal or a page by rendering control characters visibly, as in `␛[31m`. */
export const escapeControlCharacters = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(UNPRINTABLE, toControlPicture);

export const collapseWhitespace = (text: string): string => text.replace(/\s+/g, ' ').trim();

export const toSingleLine = (text: string): string => collapseWhitespace(escapeControlCharacters(text));

/** Lossy: use it only if the full `text` is available elsewhere. */
export const truncateText = (text: string, maxLength: number): string =>
  text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, '')}…`;

export const toTitle = (text: string): string => truncateText(toSingleLine(text), 100);

/** The first line of Markdown `text`, without heading markers. */
export const getFirstLine = (text: string): string => text.replace(/^[#\s]+/, '').split('\n', 1)[0] ?? '';

export const pluralize = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const formatUsd = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

export const formatIsoTime = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+/, '');

export const abbreviateCommit = (commit: string): string => commit.slice(0, 10);

export const shortenRef = (ref: string): string => ref.replace(/^refs\/(heads|remotes)\//, '');

/** Formats the first `maxCount` of `items`, followed by a summary of the remaining count. */
export const formatTruncatedList = <T>(
  items: T[],
  maxCount: number,
  formatItem: (item: T) => string,
  formatRemainder: (count: number) => string,
) => [
  ...items.slice(0, maxCount).map(formatItem),
  ...(items.length > maxCount ? [formatRemainder(items.length - maxCount)] : []),
];

function toControlPicture(character: string): string {
  const code = character.charCodeAt(0);
  return code < 32 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, '0')}`;
}
