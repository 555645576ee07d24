// A line scanner, because task lists use markers that Markdown lexers misread: `[ ]*`, `[-]`, and `1.` after a box.
import { stripVTControlCharacters } from 'node:util';

export interface Checkbox {
  line: number;
  indent: number;
  /** `x`, another character, or empty for an open box. */
  mark: string;
  isOptional: boolean;
  /** The rest of its first line. */
  text: string;
  /** Its other lines, without those of nested boxes. */
  details: string[];
  parent?: Checkbox;
  children: Checkbox[];
  /** The last line of prose before it in its section. */
  caption: string;
}

/** A heading and the lines up to the next heading. The first section has depth 0 and no heading. */
export interface Section {
  line: number;
  depth: number;
  title: string;
  /** Every line below the heading. */
  lines: string[];
  /** The lines that belong to no box. */
  prose: string[];
  /** Includes nested boxes. */
  checkboxes: Checkbox[];
  /** The first construct that may hide a task from this scanner. */
  syntaxError?: { line: number; message: string };
}

const HEADING = /^ {0,3}(#{1,6})\s+(.*)/;
const CHECKBOX = /^(?:[-*+]|\d+[.)])\s*\[\s*(?:(x|[^\]\w\s])\uFE0F?\s*)?\](?![([:])(\\?\*(?=\s))?\s*(.*)/iu;
const UNRECOGNIZED_CHECKBOX = /^(?!<!--)[^`]{0,40}\[ \]\*?[\s|*]*T?\d/;
const FENCE = /^(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})/;
const BLOCK_START = /^([-*+>|]|\d+[.)])/;

export function parseOutline(text: string): Section[] {
  let section = createSection(0, 0, '');
  const sections = [section];
  let owner: Checkbox | undefined;
  let literalBlock: { line: number; end: RegExp } | undefined;
  let caption = '';

  for (const [index, rawLine] of stripVTControlCharacters(text).split('\n').entries()) {
    const line = index + 1;
    const content = rawLine.trim();
    const indent = rawLine.slice(0, rawLine.search(/\S|$/)).replaceAll('\t', '    ').length;
    const [, hashes, title = ''] = (!literalBlock && HEADING.exec(rawLine)) || [];
    if (!literalBlock && UNRECOGNIZED_CHECKBOX.test(content) && !CHECKBOX.test(content))
      section.syntaxError ??= { line, message: 'this open box is not in a list; start its line with "- [ ]"' };
    if (hashes && !(owner && indent > owner.indent)) {
      section = createSection(line, hashes.length, title.trim());
      sections.push(section);
      [owner, caption] = [undefined, ''];
      continue;
    }
    const isContinuation = section.lines.at(-1)?.trim() && !BLOCK_START.test(content);
    section.lines.push(rawLine);
    if (content && !literalBlock && !isContinuation) while (owner && owner.indent >= indent) owner = owner.parent;

    const match = literalBlock ? null : CHECKBOX.exec(content);
    if (match) {
      const [, mark = '', asterisk, boxText = ''] = match;
      const parent = owner;
      owner = {
        line,
        indent,
        mark: mark.toLowerCase(),
        isOptional: Boolean(asterisk),
        text: boxText,
        details: [],
        parent,
        children: [],
        caption,
      };
      parent?.children.push(owner);
      section.checkboxes.push(owner);
      continue;
    }
    (owner?.details ?? section.prose).push(rawLine);
    if (!owner && content) caption = content;
    if (!literalBlock) literalBlock = openLiteralBlock(content, line);
    else if (literalBlock.end.test(content)) literalBlock = undefined;
  }
  if (literalBlock && section.lines.slice(literalBlock.line - section.line).some((line) => CHECKBOX.test(line.trim())))
    section.syntaxError ??= { line: literalBlock.line, message: 'this code block or comment hides boxes; close it' };
  return sections;
}

/** Returns the end marker of the code block or HTML comment that `content` opens, if any. */
function openLiteralBlock(content: string, line: number) {
  const fence = FENCE.exec(content)?.[1];
  if (fence) return { line, end: new RegExp(`^${fence}+$`) };
  return content.startsWith('<!--') && !content.includes('-->') ? { line, end: /-->/ } : undefined;
}

function createSection(line: number, depth: number, title: string): Section {
  return { line, depth, title, lines: [], prose: [], checkboxes: [] };
}

export const formatHeading = ({ depth, title }: Section): string => (depth ? `${'#'.repeat(depth)} ${title}` : '');

/** Formats `checkbox` as a list item, with the nested boxes that `isIncluded` accepts. */
export function formatCheckbox(checkbox: Checkbox, isIncluded: (child: Checkbox) => boolean = () => true): string {
  const { indent, mark, text, details, children } = checkbox;
  const nested = children.filter(isIncluded).map((child) => formatCheckbox(child, isIncluded));
  return [`${' '.repeat(indent)}- [${mark || ' '}] ${text}`, ...details, ...nested].join('\n').trimEnd();
}
