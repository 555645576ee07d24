import { type Document, isCollection, type Node, visit, type YAMLError } from 'yaml';

interface SyntaxIssue {
  offset: number;
  message: string;
}

/** Returns the first syntax error or misparsed value in `document`, with a message that states the fix. */
export function findSyntaxError(document: Document, text: string): SyntaxIssue | undefined {
  const [error] = document.errors;
  if (error) return { offset: error.pos[0], message: describeYamlError(error, text) };
  return /[!*]/.test(text) ? findUnquotedSymbol(document) : undefined;
}

const MESSAGES_BY_CODE: Record<string, string> = {
  MULTIPLE_DOCS: 'a second YAML document starts here; remove the "---"',
  TAB_AS_INDENT: 'YAML cannot be indented with tabs; use spaces',
};

/** Common artifacts of pasting from a chat or a web page. */
const MESSAGES_BY_LINE_PATTERN: [RegExp, string][] = [
  [/^```/, 'remove the Markdown fence (```) around the content'],
  [/^\s*\/\//, '"//" does not start a comment; use "#"'],
  [/(^ *|:)[\u00A0\u3000]/, 'this line holds a no-break or full-width space; use a plain one'],
  [/^[\s\w-]+：/, 'this line holds a full-width colon; use ": "'],
];

function describeYamlError({ code, message, pos: [offset] }: YAMLError, text: string): string {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1);
  return (
    MESSAGES_BY_CODE[code] ??
    MESSAGES_BY_LINE_PATTERN.find(([pattern]) => pattern.test(line))?.[1] ??
    `${message}; check the indentation and commas, and put text in quotes if it holds ": " or brackets`
  );
}

function findUnquotedSymbol(document: Document): SyntaxIssue | undefined {
  let issue: SyntaxIssue | undefined;
  const reportIssue = (node: Node, message: string) => {
    issue ??= { offset: node.range?.[0] ?? 0, message };
  };
  const anchors = new Set<string>();
  visit(document, {
    Value(_, node) {
      if (node.anchor) anchors.add(node.anchor);
      // YAML drops the "!" of `! grep TODO`, which would turn that check into its opposite.
      if (node.tag?.startsWith('!')) reportIssue(node, 'text that starts with "!" must be in quotes');
    },
    Alias(_, node, parents) {
      if (!anchors.has(node.source)) reportIssue(node, 'text that starts with "*" must be in quotes');
      if (parents.some((parent) => isCollection(parent) && parent.anchor === node.source)) {
        reportIssue(node, `*${node.source} cannot be used inside itself`);
      }
    },
  });
  return issue;
}
