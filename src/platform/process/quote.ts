/** Quotes arbitrary `text` as one POSIX shell word. */
export const quoteShellArgument = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** Joins `words` for the user's shell, quoting only those that need it. */
export const formatShellCommand = (words: string[]): string =>
  words.map((word) => (/^[\w./:@+-]+$/.test(word) ? word : quoteShellArgument(word))).join(' ');
