import type { Step } from '../../../engine/steps.ts';
import type { Task } from '../../../engine/task.ts';
import { buildExecutorPrompt } from '../../../runtime/prompts/executor.ts';
import { formatPromptBullets, formatSection, prependLabel } from '../../../runtime/prompts/layout.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { findBaselineSamples } from '../model/ranking.ts';
import type { Trial } from '../model/state.ts';
import { formatSamples, formatTrialRules } from './common.ts';

export function buildTrialPrompt(
  record: RunRecord,
  step: Step,
  task: Task,
  trial: Trial,
  commitSection: string,
): string {
  return buildExecutorPrompt(record, step, task, commitSection, {
    introduction: EXECUTOR,
    instructions: [formatTrialRules(record), formatSection('A fair trial', FAIRNESS_RULES)],
    details: [
      prependLabel('This was tried before. What is new:', trial.evidence),
      formatSection(
        `The baseline, on ${trial.resource}`,
        formatSamples(record.state, findBaselineSamples(record.state, trial)),
      ),
    ],
  });
}

const EXECUTOR = `You are the executor of one trial in an optimisation. Other agents try other hypotheses at the same time, each in its own copy of the repository. Implement this hypothesis as well as it can be done. If it was sent back, the end of this prompt says why: settle every blocking finding.`;

const FAIRNESS_RULES = formatPromptBullets([
  'Change what the hypothesis needs and nothing else. Among equals, the smaller change wins.',
  'A change to a protected path rejects the trial at once.',
  'Make the real work better. Never special-case the measured inputs, keep results between runs, or change how a metric is worked out.',
  'Other trials are being timed while you work, so keep your own benchmarks short. You need not prove a gain: an honest failure is a result too.',
]);
