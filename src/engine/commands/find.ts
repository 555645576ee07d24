const COMMAND_PREFIX = /^ {0,3}\/(?:alice|codearmy)(?=\s|$)/i;

/** Blocks whose content is quoted: code, GitLab's `>>>` quotes and HTML. Each entry builds its closing pattern. */
const QUOTING_BLOCKS: [RegExp, (opener: string) => RegExp][] = [
  [/^ *(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,}|>{3,}(?=\s*$))/, (fence) => new RegExp(`^ *${fence}+\\s*$`)],
  [/(<!--)(?!.*-->)/, () => /-->/],
  [/^ *<(blockquote|details|pre|code)\b(?!.*<\/\1>)/i, (tag) => new RegExp(`</${tag}>`, 'i')],
];

/**
 * Returns the commands in `message`, without their prefix. A command starts a line and extends to the next command or
 * the end. Quoted commands are ignored, so that replying to one does not repeat it.
 */
export function findCommands(message: string): string[] {
  const commands: string[][] = [];
  let closingPattern: RegExp | undefined;
  // Both extend to the end of their paragraph, even over lines that do not repeat the `>`.
  let [isQuote, isCode] = [false, false];
  for (const line of message.replace(/^\uFEFF/, '').split(/\r\n?|\n/)) {
    if (!closingPattern && !isQuote && !isCode && COMMAND_PREFIX.test(line))
      commands.push([line.replace(COMMAND_PREFIX, '')]);
    else commands.at(-1)?.push(line);

    if (closingPattern) closingPattern = closingPattern.test(line) ? undefined : closingPattern;
    else if (line.trim() === '') [isQuote, isCode] = [false, false];
    else {
      closingPattern = findClosingPattern(line);
      isQuote ||= !closingPattern && /^ *>/.test(line);
      if (!closingPattern && (line.match(/`+/g)?.length ?? 0) % 2 === 1) isCode = !isCode;
    }
  }
  return commands.map((lines) => lines.join('\n').trim());
}

function findClosingPattern(line: string): RegExp | undefined {
  for (const [openingPattern, closingPattern] of QUOTING_BLOCKS) {
    const opener = openingPattern.exec(line.slice(0, 1000))?.[1];
    if (opener) return closingPattern(opener);
  }
  return undefined;
}
