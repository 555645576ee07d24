import { trustRepository } from '../../app/commands/trust-repository.ts';
import { formatKey } from '../../config/privileged.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { formatValueLine } from '../confirm-trust.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';

export async function runTrustCommand(options: { repo?: string; base?: string; json?: boolean }): Promise<void> {
  const { file, exists, values } = await trustRepository(createCliContext(), options);
  const trusted = values.map((entry) => ({ key: formatKey(entry), value: entry.value }));
  if (options.json) printJson({ file, trusted });
  else if (values.length > 0)
    console.log([escapeControlCharacters(`Trusted in ${file}:`), ...values.map(formatValueLine)].join('\n'));
  else
    console.log(
      escapeControlCharacters(`Nothing to trust: ${file} ${exists ? 'has no privileged key' : 'does not exist'}.`),
    );
}
