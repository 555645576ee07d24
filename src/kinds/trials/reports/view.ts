import { findForge } from '../../../engine/forges.ts';
import type { RunState } from '../../../engine/state.ts';
import { pluralize } from '../../../lib/text.ts';
import type { RunView } from '../../../runtime/reports/views.ts';
import { findLastRound, getTrialsPolicy, getTrialsState, listWinners } from '../model/state.ts';
import { buildExperimentLog } from './experiment-log.ts';
import { createTrialsLogEntries } from './log-entries.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import { formatGoal, formatTrialStatus, getTrialsSpec, readForgeLinks } from './selectors.ts';
import { describeRemainingActivity, getTrialsSummary, listBlockers } from './summary.ts';

export const trialsView: RunView = {
  alwaysSuggestsCommands: true,
  getStartFields(spec) {
    const { measure, policy, runs, confirmRuns } = getTrialsSpec(spec);
    const mergePolicyText = policy.autoMerge
      ? "a winner's merge request is merged at once"
      : 'a merge request is merged only on accept';
    return [
      ['Goal', ...formatGoal(policy.goal, 'en')],
      [
        'Measure',
        measure,
        `on ${policy.resources.join(', ')} · ${pluralize(runs, 'run')}, then ${confirmRuns} pairs to confirm`,
      ],
      ['Protected', spec.config.protected.join(' · ')],
      ['Rounds', `${policy.rounds}${findForge(spec.config) ? ` · ${mergePolicyText}` : ''}`],
    ];
  },

  formatHeadline: (state) => TRIALS_MESSAGES.en.round(findLastRound(state)?.number ?? 1, getMaxRoundCount(state)),

  getStatusFields: (record) => [
    ...getTrialsSummary(record, 'en'),
    ['Jobs', record.state.ended ? describeRemainingActivity(record, 'en') : ''],
  ],
  getChatFields: getTrialsSummary,

  getJsonFields(record) {
    const { state } = record;
    const { goal, flagged, trials } = getTrialsState(state);
    const { entries } = buildExperimentLog(record);
    return {
      issue: readForgeLinks(record).issue ?? null,
      round: findLastRound(state)?.number ?? 1,
      primary_metric: goal.primary.name,
      winner: listWinners(state).at(-1)?.id ?? null,
      blockers: listBlockers(state, 'en'),
      flagged,
      trials: trials.map((trial, i) => ({
        ...entries[i],
        status: formatTrialStatus(state, trial, 'en'),
        merged: trial.isMerged ?? false,
        reviews: trial.reviews.map(({ reviewer, stance, note }) => ({ reviewer, verdict: stance, note })),
      })),
    };
  },

  createLogEntries: createTrialsLogEntries,
};

const getMaxRoundCount = (state: RunState): number =>
  Math.max(getTrialsPolicy(state).rounds, getTrialsState(state).rounds.length);
