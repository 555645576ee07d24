import { formatKey, type PrivilegedValue } from '../config/privileged.ts';
import { escapeControlCharacters } from '../lib/text.ts';

/** One line whatever the value holds, so that no value can hide another. */
export const formatValueLine = (entry: PrivilegedValue): string =>
  escapeControlCharacters(`  ${JSON.stringify(formatKey(entry)).slice(1, -1)}: ${JSON.stringify(entry.value)}`);

export async function confirmTrust(fileName: string, values: PrivilegedValue[]): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  console.error(
    [
      escapeControlCharacters(`${fileName} has privileged values that came from a remote:`),
      ...values.map(formatValueLine),
      'They can run programs outside the sandbox, or choose where your tokens and your work go.',
    ].join('\n'),
  );
  return askYesNo('Trust them? [y/N] ', false);
}

/** False without a terminal, or if its input ends. */
export async function askYesNo(prompt: string, defaultAnswer: boolean): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({
    input: process.stdin,
    output: process.stderr,
    prompt: escapeControlCharacters(prompt),
  });
  const lines = terminal[Symbol.asyncIterator]();
  terminal.prompt();
  const { value: answer = 'n' } = await lines.next();
  terminal.close();
  return answer.trim() === '' ? defaultAnswer : /^y(es)?$/i.test(answer.trim());
}
