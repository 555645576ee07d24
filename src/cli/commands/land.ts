import { landRun } from '../../app/commands/land-run.ts';
import { abbreviateCommit, escapeControlCharacters } from '../../lib/text.ts';
import { createCliContext } from '../context.ts';
import { deferSignals } from '../defer-signals.ts';
import { printJson } from '../view/layout.ts';
import { printResult } from '../view/wrap.ts';

export async function runLandCommand(
  id: string,
  { json, squash }: { json?: boolean; squash?: boolean },
): Promise<void> {
  const result = await landRun(createCliContext(), { id, squash }, (work) =>
    deferSignals('Finishing the landing first.', work),
  );
  if (json) return printJson(result);
  for (const { repo, base, commit, squashed } of result.landed) {
    const description = `${squashed ? 'squashed as ' : ''}${abbreviateCommit(commit)}`;
    printResult(escapeControlCharacters(`${repo}: ${base} now contains the result (${description}).`));
  }
}
