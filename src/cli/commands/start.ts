import { getDryRunJson, type StartSummary, startRun } from '../../app/commands/start-run.ts';
import { getStatusJson } from '../../app/queries/get-run-status.ts';
import { deferExitUntilDone } from '../closed-pipe.ts';
import { confirmTrust } from '../confirm-trust.ts';
import { createCliContext } from '../context.ts';
import { followRun } from '../follow.ts';
import { formatEstimateField } from '../view/estimate.ts';
import { formatField, printJson } from '../view/layout.ts';
import { formatPlanLines, formatRunHeader } from '../view/run-header.ts';
import { printProgress, printResult } from '../view/wrap.ts';

export type StartOptions = Parameters<typeof startRun>[1] & { detach?: boolean; json?: boolean };

/** Starts any kind of run, and follows it. */
export async function runStartCommand({ detach, json, ...input }: StartOptions): Promise<void> {
  const result = await startRun(createCliContext(), input, {
    confirmTrust,
    onStart: (summary) => printProgress(formatStartSummary(summary).join('\n')),
    runUninterrupted: (work) => deferExitUntilDone(work()),
  });
  if ('run' in result) return json ? printJson(getDryRunJson(result)) : printResult(formatDryRun(result).join('\n'));
  if (!detach) return followRun(result, { json, ownsRun: true });
  const { record } = result;
  record.refresh();
  printProgress(`Started. Follow it with: codearmy watch ${record.spec.id}`);
  if (json) printJson(getStatusJson(record, true));
  else console.log(record.spec.id);
}

const formatStartSummary = ({ run, getBilling, notes }: StartSummary): string[] => [
  ...formatRunHeader(run.spec, getBilling),
  ...notes.flatMap((note) => formatField(...note)),
];

function formatDryRun(summary: StartSummary): string[] {
  const { formatPreview, plan } = summary.run;
  const lines =
    formatPreview?.().flatMap((line) => (typeof line === 'string' ? line : formatField(...line))) ??
    (plan ? formatPlanLines(plan) : []);
  return [
    ...formatStartSummary(summary),
    '',
    ...lines,
    ...formatEstimateField(summary.estimate),
    '',
    'This was a dry run. Nothing was started.',
  ];
}
