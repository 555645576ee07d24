import { joinPatterns } from '../../lib/patterns.ts';
import { formatShellCommand } from '../../platform/process/quote.ts';

/** Returns `command` as it is run from the repository's root, to take effect in `directory`. */
export function prefixDirectory(directory: string, command: string): string {
  if (directory === '.') return command;
  const changeDirectory = formatShellCommand(['cd', directory.replace(/^-/, './-')]);
  return `${changeDirectory} && ${command.includes('||') ? `(${command})` : command}`;
}

const CONTROL_FLOW = /^\s*(if|for|while|until|case|function)\s|^\s*\w+\s*\(\)|<<|[{(]\s*$/m;

/** The commands that `script` joins with newlines and `&&`. Undefined if it has control flow or a here-document. */
export function splitCommands(script: string): string[] | undefined {
  if (CONTROL_FLOW.test(script)) return undefined;
  const text = script.replace(/^\s*#.*|[ \t]#[^'"\n]*$/gm, '').replace(/[ \t]*\\\n\s*/g, ' ');
  const commands = text.match(/(?:"[^"]*"|'[^']*'|(?!&&)[^\n])+|&&/g) ?? [];
  return commands.map((command) => command.trim()).filter((command) => command !== '' && command !== '&&');
}

export const stripQuotedText = (command: string): string => command.replace(/'[^']*'|"[^"]*"/g, '');

export const stripAssignments = (command: string): string =>
  command.replace(/^(\w+=("[^"]*"|'[^']*'|[^\s'"]*)\s+)+/, '');

const SHELL_WORD = joinPatterns([
  /^(cd|echo|eval|exec|exit|export|set|unset|source|test|true|false|command|type|trap|ulimit|umask|read|wait)$/,
  /^(printf|pwd|kill|alias|hash|if|for|while|until|case|time)$/,
]);

/** The program that the shell looks up on PATH to start `command`, if it is certain. */
export function findProgramName(command: string): string | undefined {
  const text = command
    .trim()
    .replace(/^cd ('[^']*'|\S+) && \(?/, '')
    .replace(/^CI=true /, '');
  const name = /^\w[\w.+-]*(?=\s|$)/.exec(text)?.[0];
  return name && !SHELL_WORD.test(name) ? name : undefined;
}
