// The convention of a repository's commit subjects.

export interface CommitStyle {
  /** Recent subjects, newest first. */
  examples: string[];
  /** Subjects have the form `type(scope): description`. */
  isConventional: boolean;
  /** Descriptions start with a lower-case letter. */
  isLowerCase: boolean;
}

const TYPE_PREFIX = /^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^)]*\))?!?: /;
/** Also matches a type that the repository defines, such as `deps`. */
const ANY_TYPE_PREFIX = /^[a-z]+(\([^)]*\))?!?: /;

/** The first match decides. The default is `chore`, which triggers no release. */
const TYPES_BY_TITLE: [pattern: RegExp, type: string][] = [
  [/^(fix|repair|correct|prevent|handle)\b/i, 'fix'],
  [/^revert\b/i, 'revert'],
  [/^document\b|^\w+ (the )?(docs|documentation|readme|changelog)\b/i, 'docs'],
  [/^(test|cover)\b|^\w+ ([\w-]+ )?tests?\b/i, 'test'],
  [/^(refactor|rename|move|extract|simplify|split)\b/i, 'refactor'],
  [/^(speed up|optimi[sz]e)\b/i, 'perf'],
  [/^(add|implement|support|create|introduce|allow)\b/i, 'feat'],
];

export function inferCommitStyle(subjects: string[], hasCommitlint: boolean): CommitStyle {
  const recent = subjects.slice(0, 30);
  const isMajority = (texts: string[], pattern: RegExp) =>
    texts.filter((text) => pattern.test(text)).length > texts.length / 2;
  const isConventional = hasCommitlint || isMajority(recent, TYPE_PREFIX);
  const descriptions = recent.flatMap((subject) =>
    isConventional === ANY_TYPE_PREFIX.test(subject) ? subject.replace(ANY_TYPE_PREFIX, '') : [],
  );
  return {
    examples: recent.slice(0, 10),
    isConventional,
    isLowerCase: isConventional
      ? hasCommitlint || !isMajority(descriptions, /^\p{Lu}\p{Ll}/u)
      : descriptions.length >= 3 && isMajority(descriptions, /^\p{Ll}/u),
  };
}

/** Adapts a task's `title` to `style`. A title that has a type prefix, or git's form of a revert, is kept. */
export function applyCommitStyle(title: string, { isConventional, isLowerCase }: CommitStyle): string {
  if (ANY_TYPE_PREFIX.test(title) || title.startsWith('Revert "')) return title;
  // An acronym or an identifier keeps its case.
  const description = isLowerCase ? title.replace(/^\p{Lu}\p{Ll}*(?=\s|$)/u, (word) => word.toLowerCase()) : title;
  if (!isConventional) return description;
  const type = TYPES_BY_TITLE.find(([pattern]) => pattern.test(title))?.[1] ?? 'chore';
  return `${type}: ${description.replace(/^revert +|\.$/gi, '')}`;
}
