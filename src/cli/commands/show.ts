import { getTaskDetails, type StepDetails, type TaskDetails } from '../../app/queries/get-task-details.ts';
import { formatCost, formatFinding, formatTaskLabel } from '../../engine/explain.ts';
import type { CheckResult } from '../../engine/step-report.ts';
import { formatDisputes, formatReviewFindings } from '../../lib/review-text.ts';
import { abbreviateCommit, formatTruncatedList, formatUsd, pluralize, toSingleLine } from '../../lib/text.ts';
import { callOrRelay } from '../relay.ts';
import { type Colorizer, createColorizer, STYLE_BY_STATUS, type Style } from '../view/colors.ts';
import { formatDuration, formatField, formatHangingIndent, printJson } from '../view/layout.ts';
import { printResult } from '../view/wrap.ts';

const MAX_PATH_COUNT = 10;
/** The number of final output lines that are shown for a check. */
const OUTPUT_LINE_COUNTS = { passed: 5, failed: 30 };
const STYLE_BY_RESULT: Record<string, Style> = {
  done: 'green',
  approve: 'green',
  landed: 'green',
  failed: 'red',
  reject: 'red',
};

export async function runShowCommand(id: string, task: string, { json }: { json?: boolean }): Promise<void> {
  const details = await callOrRelay('getTaskDetails', getTaskDetails, { id, task });
  if (json) printJson(details, 2);
  else printResult(formatTaskDetails(details, createColorizer(process.stdout)).join('\n'));
}

export function formatTaskDetails(task: TaskDetails, colorize: Colorizer): string[] {
  const { cost_usd, tokens, calls, unpriced_calls } = task;
  const cost = formatCost({ usd: cost_usd ?? 0, tokens, calls, unpriced: unpriced_calls });
  const state = colorize('bold', colorize(STYLE_BY_STATUS[task.state], task.state));
  return [
    `${formatTaskLabel(task.id)} · ${state} · ${toSingleLine(task.title)}`,
    ...formatField('Reason', task.reason),
    ...formatField('Goal', task.goal),
    ...formatField('Criteria', ...formatItems(task.acceptance)),
    ...formatField('After', task.depends_on.join(', ')),
    ...formatField('Weakened', ...task.weakened_tests.map((finding) => formatFinding(finding, 'en'))),
    ...formatField('Commit', task.commit && abbreviateCommit(task.commit)),
    ...formatField('Cost', joinParts(cost, pluralize(calls, 'call'), tokens > 0 && pluralize(tokens, 'token'))),
    ...task.attempts.flatMap(({ number, steps }) => [
      '',
      ...(number > 0 ? [colorize('bold', `Attempt ${number}`)] : []),
      ...steps.flatMap((step) => formatStep(step, colorize)),
    ]),
    '',
    ...formatField('Next', ...task.next),
  ];
}

function formatStep(step: StepDetails, colorize: Colorizer): string[] {
  const { kind, role, agent, model, host, ms, cost_usd } = step;
  const result = step.result ?? 'running';
  const paths = formatTruncatedList(
    step.changes,
    MAX_PATH_COUNT,
    ({ path }) => toSingleLine(path),
    (count) => `and ${count} more`,
  );
  const metadata = joinParts(
    agent && toSingleLine(`${agent} ${model ?? ''}`),
    host && toSingleLine(`on ${host}`),
    ms !== null && formatDuration(ms),
    cost_usd ? formatUsd(cost_usd) : undefined,
  );
  const verdicts = step.criteria.flatMap(({ criterion, met, evidence }) =>
    formatHangingIndent(met ? '✓ ' : '✗ ', `${criterion}\n${evidence}`),
  );
  return [
    joinParts(
      `${role ?? kind}: ${colorize(STYLE_BY_RESULT[result] ?? 'yellow', result)}`,
      metadata && colorize('dim', metadata),
    ),
    ...formatField('Summary', step.summary),
    // The note of a failed check repeats its output.
    ...formatField('Note', step.checks.every(({ exit }) => exit === 0) && step.note),
    ...formatField('Changed', paths.join(', ')),
    ...step.checks.flatMap(formatCheck),
    ...formatField('Criteria', ...verdicts),
    ...formatField('Findings', ...formatItems(formatReviewFindings(step, 'en'))),
    ...formatField('Disputes', ...formatItems(formatDisputes(step.disputes, 'en'))),
    ...formatField('Notes', ...formatItems(step.notes)),
    ...formatField('Tools', ...step.tool_errors),
    ...formatField('Prompt', step.prompt_file),
  ];
}

function formatCheck({ command, exit, output, log }: CheckResult): string[] {
  const lines = output.trim() === '' ? [] : output.trimEnd().split('\n');
  const visibleLines = lines.slice(-OUTPUT_LINE_COUNTS[exit === 0 ? 'passed' : 'failed']);
  return [
    ...formatField(
      exit === 0 ? 'Passed' : 'Failed',
      `$ ${command}`,
      ...visibleLines.map((line) => `│ ${line}`),
      exit !== 0 && (exit === null ? 'timed out' : `exit code ${exit}`),
    ),
    ...formatField('Log', (exit !== 0 || visibleLines.length < lines.length) && log),
  ];
}

const formatItems = (texts: string[]): string[] => texts.flatMap((text) => formatHangingIndent('- ', text));

const joinParts = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(' · ');
