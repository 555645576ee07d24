import type { RunState } from '../../../engine/state.ts';
import {
  formatPromptBullets,
  formatPromptCodeBlock,
  formatSection,
  prependLabel,
} from '../../../runtime/prompts/layout.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { formatMetricValue } from '../model/messages.ts';
import { findMetricMedian, listGoalMetrics } from '../model/metrics.ts';
import type { Samples } from '../model/schemas.ts';
import { getTrialsState, type Trial } from '../model/state.ts';
import { formatGoal, getTrialsSpec } from '../reports/selectors.ts';

/** Uses the current goal, including changes made by `steer`. */
export const formatTrialRules = ({ spec, state }: RunRecord): string =>
  formatSection(
    'How trials are judged',
    prependLabel(
      'codearmy runs this itself, and only its numbers count:',
      formatPromptCodeBlock(getTrialsSpec(spec).measure, 'sh'),
    ),
    formatPromptBullets(formatGoal(getTrialsState(state).goal, 'en')),
    'A trial must improve the primary metric, pass every gate and every check, and draw no blocking finding from the reviewers. The best one is then run again, in turns with the baseline, and wins only if its gain stands out from the noise.',
  );

export const buildHypothesisSection = ({ id, hypothesis, evidence }: Trial): string =>
  formatSection(`The hypothesis of ${id}`, hypothesis, prependLabel('It was tried before. What is new:', evidence));

export const formatSamples = (state: RunState, samples: Samples | undefined): string =>
  formatPromptBullets(
    [...new Set([...listGoalMetrics(getTrialsState(state).goal), ...Object.keys(samples ?? {})])].flatMap((name) => {
      const value = findMetricMedian(samples, name);
      return value === undefined
        ? []
        : `${name}: ${formatMetricValue(value)} (runs: ${samples?.[name]?.map(formatMetricValue).join(', ')})`;
    }),
  );
