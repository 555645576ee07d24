import { openPullRequest } from '../../app/commands/open-pull-request.ts';
import { previewSync, syncRun } from '../../app/commands/sync-run.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { callOrRelay } from '../relay.ts';
import { formatForgeStatus } from '../view/forge.ts';
import { printJson, printLines } from '../view/layout.ts';
import { printProgress, printResult } from '../view/wrap.ts';

export async function runSyncCommand(
  id: string,
  { dryRun, json }: { dryRun?: boolean; json?: boolean },
): Promise<void> {
  if (dryRun) {
    const notes = await callOrRelay('previewSync', previewSync, { id });
    if (json) return printJson({ notes });
    return printLines(notes.map(({ on, body }) => escapeControlCharacters(`──── ${on} ────\n${body}\n`)));
  }
  printSyncResult(await callOrRelay('syncRun', syncRun, { id }), json);
}

export async function runPrCommand(id: string, { json }: { json?: boolean }): Promise<void> {
  const result = await callOrRelay('openPullRequest', openPullRequest, { id });
  if (!result.hasFailed && result.status?.merge_requests.length === 0)
    printProgress('The pull request is opened once a task has landed.');
  printSyncResult(result, json);
}

function printSyncResult({ hasFailed, forgeName, status }: Awaited<ReturnType<typeof syncRun>>, json?: boolean): void {
  if (json) printJson(status ?? {});
  else printResult(formatForgeStatus(forgeName, status).join('\n'));
  process.exitCode = hasFailed ? 1 : 0;
}
