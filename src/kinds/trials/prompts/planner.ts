import type { Step } from '../../../engine/steps.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import { assemblePrompt, buildReplyRules, formatConfiguredChecks } from '../../../runtime/prompts/common.ts';
import {
  formatPromptBullets,
  formatPromptCodeBlock,
  formatSection,
  prependLabel,
  truncateItems,
} from '../../../runtime/prompts/layout.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { type ExperimentEntry, type ExperimentLog, INDEX_FILE, PITFALLS_FILE } from '../config/experiment-log.ts';
import { findLastRound, getTrialsPolicy, getTrialsState } from '../model/state.ts';
import { buildExperimentLog } from '../reports/experiment-log.ts';
import { formatSamples, formatTrialRules } from './common.ts';

const MAX_LISTED_ENTRIES = 150;

export function buildHypothesesPrompt(record: RunRecord, step: Step, previousLog: ExperimentLog): string {
  const { state, history } = record;
  const round = findLastRound(state);
  const currentLog = buildExperimentLog(record);
  const formatNewestFirst = (items: string[], overflowHint: string) =>
    formatPromptBullets(
      truncateItems(
        items.toReversed().map((item) => truncateMiddle(item, 1500)),
        MAX_LISTED_ENTRIES,
        overflowHint,
      ),
    );
  const last = history.runSteps.findLast((pastStep) => pastStep.step.kind === 'plan' && pastStep.outcome);
  const instructions = [
    formatTrialRules(record),
    formatConfiguredChecks(record),
    formatSection(
      'Your reply',
      `Give up to ${state.policy.parallel} hypotheses.`,
      PLANNING_GUIDELINES,
      buildReplyRules(record),
    ),
  ];
  const details = [
    formatSection(
      `The baseline of round ${round?.number} of ${getTrialsPolicy(state).rounds}`,
      'The working directory holds it, with the winners of earlier rounds. You may read it and run things; nothing that you change is kept.',
      ...Object.entries(round?.baseline ?? {}).map(([resource, { samples }]) =>
        prependLabel(`On ${resource}:`, formatSamples(state, samples)),
      ),
    ),
    formatSection(
      "This run's trials, newest first",
      formatNewestFirst(currentLog.entries.map(formatExperimentEntry), record.paths.record),
    ),
    formatSection(
      "Earlier runs' trials, newest first",
      formatNewestFirst(previousLog.entries.map(formatExperimentEntry), INDEX_FILE),
    ),
    formatSection(
      'Known pitfalls',
      formatNewestFirst([...previousLog.pitfalls, ...currentLog.pitfalls], PITFALLS_FILE),
    ),
    formatSection(
      'Refused, because each repeats a pitfall',
      formatPromptBullets(getTrialsState(state).flagged.map(({ hypothesis }) => hypothesis)),
    ),
    last?.outcome?.result === 'failed' &&
      formatSection('Your last reply was not usable', formatPromptCodeBlock(last.outcome.note ?? '')),
  ];
  return assemblePrompt(record, step, { introduction: PLANNER, instructions, details });
}

const formatExperimentEntry = ({ hypothesis, verdict, reason, result, ...rest }: ExperimentEntry): string =>
  JSON.stringify(hypothesis ? { hypothesis, verdict, reason, result } : { verdict, reason, result, ...rest });

const PLANNER = `You are the planner of an optimisation. Propose hypotheses that will compete: each is implemented by another agent on its own branch, from the same baseline, and at most one wins the round.`;

const PLANNING_GUIDELINES = formatPromptBullets([
  'Read the code, and profile it if you can, before you propose. Name the place and the mechanism: the executor knows only what you write.',
  'One idea to a hypothesis, so that its result can be explained. Make them differ in kind, not in detail.',
  'A trial with the verdict `hold` passed its gates and lost to a better one. It may be worth proposing again on top of the winner.',
  'A hypothesis that repeats a pitfall is not run, unless `evidence` says what has changed since.',
  'If nothing is worth its cost, give an empty list. The run then ends.',
]);
