import { getDisplayWidth } from './layout.ts';

const CJK = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}`;
const OPEN_PUNCT = '（【「『《“‘';
const CLOSE_PUNCT = '，。、；：！？）】」』》”’';

/** An unbreakable token and its leading spaces. The terminal soft-wraps a longer one, so it is copied intact. */
const TOKEN_PATTERN = new RegExp(
  `( *)(${[
    // A command or a path that ends its line.
    String.raw`(?<=^ *|  |: )(?:codearmy (?!\S+ ·)|git |npm |\$ ).*`,
    '(?<=  )/.*',
    '`[^`]*`[.,;:)]*',
    // A path or a URL, in any script.
    `(?<![${CJK}])[^ ${CJK}${OPEN_PUNCT}${CLOSE_PUNCT}]*/[^ ${CLOSE_PUNCT}]*[${CLOSE_PUNCT}]*`,
    `[${OPEN_PUNCT}]*(?:[${CJK}]|[^ ${CJK}${OPEN_PUNCT}${CLOSE_PUNCT}]+)[${CLOSE_PUNCT}]*`,
    '[^ ]',
  ].join('|')})`,
  'guy',
);

/** For human-readable text only. JSON and other programs' output must not pass through these two functions. */
export const printResult = (text: string): void =>
  void process.stdout.write(`${wrapToTerminal(text, process.stdout)}\n`);
export const printProgress = (text: string): void => console.error(wrapToTerminal(text, process.stderr));

/** Wraps `text` to `columns` if `isTTY`, and otherwise returns it unchanged. */
export function wrapToTerminal(
  text: string,
  { isTTY, columns }: { isTTY?: boolean; columns?: number },
  indent?: number,
): string {
  if (!isTTY || !columns) return text;
  return text.replace(/.+/g, (line) => wrapLine(line, columns, indent ?? computeIndent(line, columns)));
}

export function wrapLine(line: string, width: number, indent: number): string {
  if (getDisplayWidth(line) <= width) return line;
  let [text, usedWidth] = ['', 0];
  for (const [, gap = '', token = ''] of line.matchAll(TOKEN_PATTERN)) {
    const tokenWidth = getDisplayWidth(token);
    const needsBreak = usedWidth > indent && usedWidth + gap.length + tokenWidth > width;
    text += (needsBreak ? `\n${' '.repeat(indent)}` : gap) + token;
    usedWidth = (needsBreak ? indent : usedWidth + gap.length) + tokenWidth;
  }
  return text;
}

/** Aligns continuation lines with a field's value, or with the last column within 40% of `width`. At least 2. */
function computeIndent(line: string, width: number): number {
  const gaps = [...line.slice(0, width).matchAll(/^ {2}[A-Z][a-z ]{8} | {2,}/g)];
  const starts = gaps.map(({ index, 0: gap }) => getDisplayWidth(line.slice(0, index + gap.length)));
  const start = starts.findLast((column) => column <= width * 0.4) ?? 0;
  return start > 2 ? start : start + 2;
}
