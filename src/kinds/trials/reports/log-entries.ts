import type { RunEvent } from '../../../engine/events.ts';
import type { Language } from '../../../engine/explain-messages.ts';
import { createLogEntryFactory, type LogEntry } from '../../../runtime/reports/log-entry.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getTrialsState } from '../model/state.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import { findTrialVerdict, formatMetrics, getComparison } from './selectors.ts';
import { truncateLine } from './summary.ts';

/** Creates the log entries for hypotheses, measurements and verdicts. */
export function createTrialsLogEntries(record: RunRecord, event: RunEvent, language: Language): LogEntry[] | undefined {
  const { state, history } = record;
  const messages = TRIALS_MESSAGES[language];
  const { trials, rounds, goal } = getTrialsState(state);
  if (event.type === 'phase_finished') {
    const round = rounds[state.phases.findIndex(({ id }) => id === event.phase)];
    const verdicts = trials
      .filter((trial) => trial.round === round?.number)
      .map((trial): LogEntry => {
        const { verdict, reason } = findTrialVerdict(state, trial, language) ?? {};
        return {
          topic: 'phase',
          level: verdict === 'merge' ? 'good' : 'info',
          text: `${trial.id}: ${verdict}. ${reason}`,
        };
      });
    return [
      ...verdicts,
      { topic: 'phase', level: 'info', text: messages.roundFinished(round?.number ?? 0, round?.winner) },
    ];
  }
  if (event.type !== 'step_finished') return undefined;
  const { step } = history.steps.get(event.key) ?? {};
  const { admitted = [], flagged = [], samples, baseline, stance } = event.outcome.trials ?? {};
  if (step?.kind === 'screen') {
    const { createTopicEntry } = createLogEntryFactory(language);
    const addedTrials = trials.slice(trials.length - admitted.length);
    return [
      ...addedTrials.map(({ id, hypothesis }) =>
        createTopicEntry('plan', 'info', `${id}: ${truncateLine(hypothesis)}`),
      ),
      ...flagged.map((flag) => createTopicEntry('trouble', 'warn', messages.repeats(flag.hypothesis, flag.pitfall))),
    ];
  }
  const { note } = event.outcome;
  if (stance) {
    const text = [step?.task, step?.agent?.role, stance].join(' · ') + (note ? `: ${note}` : '');
    return [stance === 'blocking' ? { topic: 'rework', level: 'warn', text } : { level: 'info', text }];
  }
  if ((step?.kind === 'record' || step?.kind === 'recheck') && note)
    return [{ topic: 'trouble', level: 'warn', text: note }];
  if (step?.kind !== 'tally') return undefined;
  // The job's log entry reports the failure, and the verdict or the hold includes its output.
  if (!samples || state.hold) return [];
  const trial = trials.find(({ measured, confirmation }) => [measured?.job, confirmation?.job].includes(step.subject));
  const subject = trial
    ? `${trial.id} · ${baseline ? messages.label.confirmed : messages.label.measured}`
    : messages.label.baseline;
  return [
    { level: 'info', text: `${subject}: ${formatMetrics(goal, trial ? getComparison(state, trial) : { samples })}` },
  ];
}
