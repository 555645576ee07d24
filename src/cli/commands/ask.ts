import { askRun } from '../../app/commands/ask-run.ts';
import { escapeControlCharacters, formatUsd } from '../../lib/text.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printProgress } from '../view/wrap.ts';

export async function runAskCommand(id: string, question: string, { json }: { json?: boolean }): Promise<void> {
  const { answer, usd } = await askRun(createCliContext(), { id, question }, () => {
    const controller = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => controller.abort());
    return controller.signal;
  });
  if (json) return printJson({ answer, cost_usd: usd });
  console.log(escapeControlCharacters(answer));
  printProgress(`Cost: ${usd === null ? 'unknown' : formatUsd(usd)}, outside the run's budget.`);
}
