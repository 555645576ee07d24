import { basename } from 'node:path';
import type { MarkedToken, Token, Tokens } from 'marked';
import type { Source } from '../../../../config/yaml.ts';
import { createLineError, InputError } from '../../../../lib/errors.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import { formatValidationIssue } from '../../../../lib/schema-fields.ts';
import { lazyRequire } from '../../../../platform/lazy-require.ts';
import { extractTitle, type UnvalidatedPlan } from './unvalidated-plan.ts';

/** Matches a checkbox, including variants such as `-[]`, but not the start of a link. */
const CHECKBOX = /^([ \t]*(?:[-*+]|\d+[.)]))[^\S\n]*\[[^\S\n]*(x?)[^\S\n]*\](?![([:])[^\S\n]*/gim;

/** Matches checkboxes such as `[/]`, which can mean in progress, cancelled or done. */
const AMBIGUOUS_CHECKBOX = /^\[[^\]\w\s]\uFE0F?\](?=\s)/u;

const ACCEPTANCE_HEADING = /acceptance|验收/i;
const ACCEPTANCE_CAPTION = /^\**(acceptance criteria|验收标准)[*:：]*$/im;

const hasCheckboxes = (text: string): boolean => text.search(CHECKBOX) >= 0;

/** Each unchecked checkbox is a task, and each heading starts a phase. */
export function readChecklist({ name, text }: Source): UnvalidatedPlan {
  const normalizedText = text.replace(CHECKBOX, (_, marker, tick) => `${marker} [${tick ? 'x' : ' '}] `);
  const phases: { title?: string; tasks: object[] }[] = [];
  const brief: string[] = [];
  let phase: (typeof phases)[number] = { tasks: [] };
  let pendingHeading = '';
  let checkboxCount = 0;

  const appendToBrief = (prose: string) => {
    if (!prose.trim()) return;
    brief.push(pendingHeading, prose.trim());
    pendingHeading = '';
  };
  /** Returns the ids of the added tasks, on which the next item of an ordered list depends. */
  const parseList = (list: Tokens.List, initialDependencies: string[], parentTitles: string[]): string[] => {
    const taskIds: string[] = [];
    let dependencies = initialDependencies;
    for (const item of list.items) {
      const ids = parseItem(item, dependencies, parentTitles);
      taskIds.push(...ids);
      if (list.ordered && ids.length > 0) dependencies = ids;
    }
    return taskIds;
  };
  const parseItem = (item: Tokens.ListItem, dependencies: string[], parentTitles: string[]): string[] => {
    assertUnambiguousCheckbox(item, { name, text: normalizedText });
    // Checked items are counted too, so that ids are stable as items get checked.
    const id = `T${String(item.task ? ++checkboxCount : 0).padStart(3, '0')}`;
    if (!item.task && !hasCheckboxes(item.text)) appendToBrief(item.raw);
    if (!item.task || item.checked) {
      return filterLists(item.tokens).flatMap((list) =>
        parseList(list, dependencies, [...parentTitles, extractTitle(item.text)]),
      );
    }
    if (phase.tasks.length === 0) phases.push(phase);
    const goal = [item.text, ...parentTitles.map((parent) => `This is part of: ${parent}`)].join('\n\n');
    const acceptance = filterLists(item.tokens).flatMap(({ items }) =>
      items.filter(isUnchecked).map(({ text }) => text),
    );
    phase.tasks.push({ id, title: extractTitle(item.text), goal, acceptance, depends_on: dependencies });
    return [id];
  };

  for (const token of parseMarkdownBlocks(normalizedText)) {
    if (token.type === 'list') parseList(token, [], []);
    else if (token.type !== 'heading') {
      assertNoCheckboxOutsideList(token, { name, text: normalizedText });
      appendToBrief(token.raw);
    } else {
      phase = { title: extractTitle(token.text), tasks: [] };
      pendingHeading = token.raw.trim();
      if (token.depth === 1 && brief.length === 0) brief.push(pendingHeading);
      if (brief.at(-1) === pendingHeading) pendingHeading = '';
    }
  }
  if (phases.length === 0) {
    const cause = checkboxCount > 0 ? 'every box is ticked' : 'has no checklist';
    throw new InputError(`${name}: ${cause}; write each task as "- [ ] What to do"`);
  }
  return {
    createDraft: () => ({ phases }),
    brief: joinBlocks(...brief) || `Work through ${basename(name)}`,
    origin: {
      format: 'a Markdown checklist',
      orderRule: 'bulleted tasks run side by side; headings and numbered lists run in order',
      notices: [],
    },
    createError: (errors) =>
      new InputError(errors.map((error) => `${name}: ${formatValidationIssue(error)}`).join('\n')),
  };
}

/** Rejects a checkbox in a quote, a table cell or indented code, which was probably intended as a task. */
function assertNoCheckboxOutsideList(token: MarkedToken, source: Source): void {
  const isExample = token.type === 'html' || (token.type === 'code' && token.codeBlockStyle !== 'indented');
  const unparsedLine = isExample ? undefined : /^.*(?<!`.{0,4})\[ \].*/m.exec(token.raw)?.[0];
  if (unparsedLine)
    throw createPartError(unparsedLine, source, 'this open box is not in a list; start its line with "- [ ]"');
}

function assertUnambiguousCheckbox({ task, text }: Tokens.ListItem, source: Source): void {
  const checkbox = task ? undefined : AMBIGUOUS_CHECKBOX.exec(text)?.[0];
  if (checkbox) throw createPartError(checkbox, source, `${checkbox} could be open or done; write [ ] or [x]`);
}

/** An error at the line where `part` first occurs. */
const createPartError = (part: string, { name, text }: Source, message: string): InputError =>
  createLineError(name, text.slice(0, text.indexOf(part)).split('\n').length, message);

/** Returns the list items under a heading or a one-line caption that mentions acceptance. */
export function extractCriteria(markdown: string): string[] {
  let isAcceptanceSection = false;
  return parseMarkdownBlocks(markdown).flatMap((token) => {
    if (token.type === 'heading') isAcceptanceSection = ACCEPTANCE_HEADING.test(token.text);
    if (token.type === 'paragraph' && ACCEPTANCE_CAPTION.test(token.text)) isAcceptanceSection = true;
    return isAcceptanceSection && token.type === 'list' ? token.items.map(({ text }) => text) : [];
  });
}

function parseMarkdownBlocks(text: string): MarkedToken[] {
  const { Lexer }: typeof import('marked') = lazyRequire('marked');
  return new Lexer().blockTokens(text) as MarkedToken[];
}

const filterLists = (tokens: Token[]): Tokens.List[] =>
  (tokens as MarkedToken[]).filter((token) => token.type === 'list');

const isUnchecked = ({ task, checked }: Tokens.ListItem): boolean => task && !checked;
