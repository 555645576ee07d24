import { cleanRuns } from '../../app/commands/clean-runs.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { getRunPaths } from '../../platform/home/paths.ts';
import { wasDeleted } from '../../store/find.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printResult } from '../view/wrap.ts';

export async function runCleanCommand(
  id: string | undefined,
  { json, force }: { json?: boolean; force?: boolean },
): Promise<void> {
  const context = createCliContext();
  const results = await cleanRuns(context, { id, force });
  if (json) return printJson(results);
  if (results.length === 0) printResult('There is nothing to clean.');
  for (const { id, removed, unlanded } of results) {
    const work = `unlanded work: ${unlanded.join(', ')}`;
    const paths = getRunPaths(context.home, id);
    const inspectHint = wasDeleted(paths) ? `Look in ${paths.runtime}` : `See it with \`codearmy diff ${id}\``;
    const outcome = removed
      ? `removed its clone and logs${unlanded.length > 0 ? `, with ${work}` : ''}`
      : `kept, because it contains ${work}. ${inspectHint}, or drop it with \`codearmy clean ${id} --force\``;
    printResult(escapeControlCharacters(`${id}: ${outcome}.`));
  }
}
