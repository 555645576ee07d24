import { stripVTControlCharacters } from 'node:util';
import type { JobRequest } from '../../../engine/jobs/schema.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import { readTextIfExists } from '../../../platform/fs/files.ts';
import { quoteShellArgument } from '../../../platform/process/quote.ts';
import { execSingleProgram } from '../../../platform/process/shell-command.ts';
import type { StepHandler } from '../../../runtime/steps/context.ts';
import { createFailureReport } from '../../../runtime/steps/reply.ts';
import { getJobFiles, readJobOutputTail } from '../../../store/job-files.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { collectSamples, listGoalMetrics } from '../model/metrics.ts';
import { buildSamplingScript, listSampleRuns, parseSampleRuns, stripRunMarkers, TREE_NAMES } from '../model/script.ts';
import { getTrialsState } from '../model/state.ts';
import { getTrialsSpec } from '../reports/selectors.ts';

export function buildMeasurementScript({ spec, state }: RunRecord, { purpose }: JobRequest): string {
  const trialsSpec = getTrialsSpec(spec);
  const runs = listSampleRuns(trialsSpec, purpose, getTrialsState(state).confirmationCount);
  // A `steer` during the job may make the initial primary metric secondary, but never removes it.
  const script = buildSamplingScript(runs, trialsSpec.policy.goal.primary.name);
  return `measure=${quoteShellArgument(execSingleProgram(trialsSpec.measure))}\n${script}`;
}

/** Parses the output of a finished measurement job. */
export const parseMeasurements: StepHandler = async ({ record, step }) => {
  const { measurementRequests, goal } = getTrialsState(record.state);
  const { job = '', purpose, ended } = measurementRequests.find((request) => request.job === step.subject) ?? {};
  const { stdout, stderr } = readJobOutputTail(record.paths, job, 400);
  const outputExcerpt = truncateMiddle([stripRunMarkers(stdout).trim(), stderr].filter(Boolean).join('\n'), 700);
  if (ended?.failure) return createFailureReport(`${ended.failure} ${outputExcerpt}`.trim());

  const trialsSpec = getTrialsSpec(record.spec);
  const file = getJobFiles(record.paths, job).stdout;
  const output = stripVTControlCharacters(readTextIfExists(file) ?? '');
  const { getMetrics, errorMessage } = parseSampleRuns(
    output,
    listSampleRuns(trialsSpec, purpose),
    trialsSpec.policy.goal.primary.name,
  );
  if (!getMetrics) return createFailureReport(`${job}: ${errorMessage}`);

  const samples = collectSamples(getMetrics(purpose === 'baseline' ? TREE_NAMES.baseline : TREE_NAMES.trial), goal);
  const baseline = purpose === 'confirm' ? collectSamples(getMetrics(TREE_NAMES.baseline), goal) : undefined;
  const hasMissingMetric =
    purpose === 'baseline' && listGoalMetrics(goal).some((name) => !Object.hasOwn(samples, name));
  const note = hasMissingMetric ? `Its output ended with: ${outputExcerpt || 'nothing'}` : undefined;
  return { outcome: { result: 'done', note, trials: { samples, baseline } } };
};
