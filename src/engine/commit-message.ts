import { truncateMiddle } from '../lib/excerpt.ts';
import { joinBlocks } from '../lib/markdown.ts';
import { applyCommitStyle, type CommitStyle } from './commit-style.ts';
import type { Task } from './task.ts';

/** `#1`, `group/project#1`, a URL, `[issue:1]`, or a key such as `GH-1`, `GL-1` and an external tracker's `PROJ-1`. */
const ISSUE_REFERENCE = /[\w./-]*#\d+|https?:\/\/\S+|\[(?:issue|work_item):[^\]\s]+\]|(?!UTF-|SHA-)[A-Z]\w+-\d+/;
const CLOSING_KEYWORD = /\b(?:clos|fix|resolv|implement|complet)\w*:?\s+(?:issues?\s+)?/;
const CLOSING_PHRASE = new RegExp(`(${CLOSING_KEYWORD.source})(${ISSUE_REFERENCE.source})`, 'gi');

/** Parenthesises the reference in "fixes #1", so that a forge does not close the issue. */
export const removeClosingPhrases = (text: string): string => text.replace(CLOSING_PHRASE, '$1($2)');

/** Directives that forges, CI services, trackers and git read from a commit message, each with its replacement. */
const DIRECTIVES: [pattern: RegExp, replacement: string][] = [
  // `[skip ci]`, `[ci-skip]`, `[no ci]`, `[skip actions]` and the like.
  [/\[(\s*(?:skip(?:[\s_-]+[a-z]+)*|[a-z]+[\s_-]+skip|no[\s_-]?ci)\s*)\]/gi, '($1)'],
  [/\*{3}(NO_CI)\*{3}/gi, '($1)'],
  // A Jira smart commit, such as `PROJ-1 #close`.
  [/(?<=\b[A-Z][A-Z\d_]+-\d+\b.{0,200}\s)#(?=[a-z])/g, '# '],
  [/\b(This reverts commit) (\w+)/gi, '$1 ($2)'],
  // Trailers. These keys are also searched for in the middle of a line.
  [/\b([a-z]+(?:-[a-z]+){0,3}-by|skip-checks)[ \t]*:/gi, '$1 -'],
  [/^([ \t]*(?:[A-Z]\w*(?:-\w+)+|codearmy-\w+|BREAKING CHANGES?|[Cc]hangelog|C[Cc]))[ \t]*:/gm, '$1 -'],
  // `git interpret-trailers` and `git am` end the message at these lines.
  [/^(?=---(?:\s|$)|# -+ >8)/gm, ' '],
];

/** Escapes untrusted `text` for a commit message, so that it closes no issue, skips no CI and adds no trailer. */
export const escapeCommitText = (text: string): string =>
  DIRECTIVES.reduce(
    (escaped, [pattern, replacement]) => escaped.replace(pattern, replacement),
    removeClosingPhrases(text.replace(/(?![\n\t])\p{Cc}/gu, '')),
  );

export const TEMPLATE_FIELDS = ['subject', 'body', 'title', 'task', 'run'];
export const TEMPLATE_PLACEHOLDER = /\{\{\s*(.*?)\s*\}\}/g;

const BODY_WIDTH = 72;
const WRAPPED_LINE = new RegExp(`(?=.{${BODY_WIDTH + 1}})(.{1,${BODY_WIDTH}}|\\S+) +`, 'gy');
const FINAL_TRAILERS = /\n\n([\w-]+: .*\n?)+$/;

export interface MessageRequest {
  run: string;
  task: Pick<Task, 'id' | 'kind' | 'title'>;
  /** The agent's `commit_message`. Without one, the task's title is the subject and `summary` is the body. */
  proposal?: string;
  summary?: string;
  style: CommitStyle;
  /** The value of `commit.template`. It replaces `style`. */
  template?: string;
}

export const formatCommitSubject = (text: string): string => escapeCommitText(text.trim().replace(/\s+/g, ' '));

/** The first line of `message`, and the rest. */
export function splitCommitMessage(message: string): { subject: string; body: string } {
  const [subject = '', body = ''] = message.trim().split(/\n(.*)/s);
  return { subject, body: body.trim() };
}

export function formatCommitMessage(request: MessageRequest): string {
  const { run, task, proposal = '', summary = '', style } = request;
  const proposed = splitCommitMessage(proposal);
  const isMerge = task.kind === 'base';
  const subject = formatCommitSubject((!isMerge && proposed.subject) || task.title);
  const body = escapeCommitText(wrapText(truncateMiddle(proposed.subject ? proposed.body : summary.trim(), 2000)));
  if (!isMerge) return assembleCommitMessage({ subject, body }, request);
  // commitlint exempts a subject of the form "Merge A into B".
  const mergeSubject = style.isConventional && !subject.includes(' into ') ? `${subject} into ${run}` : subject;
  return appendTrailers(joinBlocks(mergeSubject, body), run, task.id);
}

/** Applies `template`, or else `style`, to escaped text. Without a `task`, the commit belongs to the whole run. */
export function assembleCommitMessage(
  { subject, body }: { subject: string; body: string },
  { run, task, style, template }: Pick<MessageRequest, 'run' | 'style' | 'template'> & Partial<MessageRequest>,
): string {
  if (template === undefined) return appendTrailers(joinBlocks(applyCommitStyle(subject, style), body), run, task?.id);
  const text = renderCommitTemplate(template, { subject, body }, run, task ?? { id: run, title: subject });
  // Git reads trailers only from the last paragraph, so the template's own must share it.
  return appendTrailers(text, run, task?.id, FINAL_TRAILERS.test(template) ? '\n' : '\n\n');
}

/** `subject` and `body` must be escaped already. The body follows a `template` of one line. */
export function renderCommitTemplate(
  template: string,
  { subject, body }: { subject: string; body: string },
  run: string,
  task: Pick<Task, 'id' | 'title'>,
): string {
  const values: Record<string, string> = { subject, body, title: formatCommitSubject(task.title), task: task.id, run };
  const fullTemplate = /\n|\{\{\s*body/.test(template.trim()) ? template : `${template.trim()}\n\n{{body}}`;
  const rendered = fullTemplate.replace(TEMPLATE_PLACEHOLDER, (_, name: string) => values[name] ?? '');
  return rendered.replace(/\n{3,}/g, '\n\n').trim();
}

export const appendTrailers = (text: string, run: string, task?: string, separator = '\n\n'): string =>
  `${text}${separator}Codearmy-Run: ${run}\n${task ? `Codearmy-Task: ${task}\n` : ''}`;

/** Breaks the lines of `text` at spaces. An indented line is code, and is kept. */
const wrapText = (text: string): string =>
  text
    .split('\n')
    .map((line) => (/^( {4}|\t)/.test(line) ? line : line.trimEnd().replace(WRAPPED_LINE, '$1\n')))
    .join('\n');
