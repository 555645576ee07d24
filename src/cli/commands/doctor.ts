import { runDoctor } from '../../app/commands/doctor/index.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { confirmTrust } from '../confirm-trust.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printResult } from '../view/wrap.ts';

export async function runDoctorCommand({ json, live }: { json?: boolean; live?: boolean }): Promise<void> {
  const result = await runDoctor(createCliContext(), { live }, confirmTrust);
  if (json) printJson(result);
  else
    for (const { name, ok, detail } of result.checks)
      printResult(escapeControlCharacters(`${ok ? 'ok  ' : 'FAIL'}  ${name.padEnd(13)}  ${detail}`));
  process.exitCode = result.ok ? 0 : 1;
}
