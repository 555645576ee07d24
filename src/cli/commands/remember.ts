import { rememberInstruction } from '../../app/commands/remember-instruction.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { createCliContext } from '../context.ts';
import { printJson, printLines } from '../view/layout.ts';
import { printProgress } from '../view/wrap.ts';

export async function runRememberCommand(words: string[], { repo, json }: { repo?: string; json?: boolean }) {
  const input = { repo, text: words.length > 0 ? words.join(' ') : undefined };
  const { file, text } = await rememberInstruction(createCliContext(), input);
  if (json) return printJson({ file, text });
  if (text) printLines([escapeControlCharacters(text)]);
  else printProgress('This repository has no lasting instructions. Add one with: codearmy remember "text"');
  printProgress(escapeControlCharacters(`New runs read this file, which you can edit: ${file}`));
}
