import { computeOldLineNumber, type HunkData, markEdits, tokenize } from 'react-diff-view';
import { refractor } from 'refractor';
import docker from 'refractor/docker';
import toml from 'refractor/toml';
import tsx from 'refractor/tsx';

for (const syntax of [docker, toml, tsx]) refractor.register(syntax);

/** The other extensions, such as `py`, are names that the highlighter knows. */
const LANGUAGES_BY_EXTENSION = new Map(
  Object.entries({ mjs: 'js', cjs: 'js', mts: 'ts', cts: 'ts', rs: 'rust', h: 'c', cc: 'cpp', hpp: 'cpp', pyi: 'py' }),
);
/** Minified code would block the page. */
const MAX_HIGHLIGHTED_LINE_LENGTH = 1000;

/** Highlights the syntax, and the changed parts of changed lines. */
export function tokenizeHunks(hunks: HunkData[], path: string, source: string | undefined) {
  if (hunks.some(({ changes }) => changes.some(({ content }) => content.length > MAX_HIGHLIGHTED_LINE_LENGTH)))
    return null;
  const extension = path.split(/[./]/).at(-1)?.toLowerCase() ?? '';
  const language = LANGUAGES_BY_EXTENSION.get(extension) ?? extension;
  const enhancers = [markEdits(hunks, { type: 'line' })];
  if (!refractor.registered(language)) return tokenize(hunks, { enhancers });
  // react-diff-view expects the list of nodes that older versions of refractor returned.
  const adapter = { highlight: (text: string) => refractor.highlight(text, language).children };
  const oldSource = source && matchesHunks(source, hunks) ? source : undefined;
  return tokenize(hunks, { highlight: true, refractor: adapter, language, enhancers, oldSource });
}

/** The tokens of `source` replace the hunks' text. A git filter or a masked secret can make the two differ. */
function matchesHunks(source: string, hunks: HunkData[]): boolean {
  const lines = source.split('\n');
  return hunks.every(
    ({ changes, newLines }) =>
      newLines > 0 &&
      changes.every((change) => change.type === 'insert' || change.content === lines[computeOldLineNumber(change) - 1]),
  );
}
