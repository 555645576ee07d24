import { type Language, STATUS_MESSAGES } from '../../../engine/explain-messages.ts';
import { findForge } from '../../../engine/forges.ts';
import { listJobs } from '../../../engine/jobs/job.ts';
import { listBlockedTasks } from '../../../engine/progress.ts';
import type { RunState } from '../../../engine/state.ts';
import { formatTruncatedList, toSingleLine, truncateText } from '../../../lib/text.ts';
import type { Field } from '../../../runtime/reports/views.ts';
import { readSyncState } from '../../../store/forge/sync-state.ts';
import { getForgeSyncStatus } from '../../../store/forge/sync-status.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { findBlockingReview } from '../model/gates.ts';
import { formatVerdictReason } from '../model/messages.ts';
import { findWinnerAwaitingAccept } from '../model/next-event.ts';
import { getTrialsState, listWinners } from '../model/state.ts';
import { TRIALS_MESSAGES } from './messages.ts';
import { findTrialVerdict, formatTrialStatus, readForgeLinks } from './selectors.ts';

const formatOmittedCount = (count: number) => `+${count}`;

/** Returns the issue, active trials, winners and blockers. Callers append the suggested commands. */
export function getTrialsSummary(record: RunRecord, language: Language): Field[] {
  const { state, spec } = record;
  const messages = TRIALS_MESSAGES[language];
  const { label, none } = messages;
  const { issue, issueUrl } = readForgeLinks(record);
  const { trials, flagged } = getTrialsState(state);
  const active = trials.filter((trial) => !trial.finalReason && !state.ended);
  const formatMergeStatus = (isMerged?: boolean) =>
    findForge(spec.config) ? `; ${isMerged ? messages.merged : messages.notMerged}` : '';
  const winnerLines = listWinners(state).map(
    (trial) => `${trial.id}: ${findTrialVerdict(state, trial, language)?.reason}${formatMergeStatus(trial.isMerged)}`,
  );
  const orNone = (lines: string[]) => (lines.length > 0 ? lines : [none]);
  const fields: Field[] = [
    [label.issue, issueUrl ?? (issue ? `#${issue}` : findForge(spec.config) ? messages.noIssueYet : messages.local)],
    [
      label.active,
      formatTruncatedList(
        active,
        10,
        (trial) => `${trial.id} (${formatTrialStatus(state, trial, language)})`,
        formatOmittedCount,
      ).join(', ') || none,
    ],
    [label.winner, ...orNone(winnerLines.slice(-5))],
    [label.blockers, ...orNone(listBlockers(state, language))],
    [
      label.flagged,
      ...formatTruncatedList(
        flagged,
        5,
        (flag) => messages.repeats(truncateLine(flag.hypothesis), truncateLine(flag.pitfall)),
        formatOmittedCount,
      ),
    ],
  ];
  return fields.filter(({ length }) => length > 1);
}

/** Describes the jobs, forge sync or polling that remain after the run has ended. */
export function describeRemainingActivity(record: RunRecord, language: Language): string {
  const { state } = record;
  const messages = TRIALS_MESSAGES[language];
  const jobs = [...listJobs(state).map(({ id }) => id), ...(state.orphanedJobs ?? [])];
  if (jobs.length > 0) return messages.orphanedJobs(jobs.join(', '));
  // An abort does not wait for the forge. The service retries the sync, unless the error is permanent.
  if (getForgeSyncStatus(record)?.events_behind && !readSyncState(record).problem?.isPermanent)
    return messages.syncPending;
  const winner = findWinnerAwaitingAccept(state);
  return winner ? messages.awaitingAccept(winner.id) : messages.noRemainingActivity;
}

export function listBlockers(state: RunState, language: Language): string[] {
  const messages = TRIALS_MESSAGES[language];
  const unmergedLines = listWinners(state).flatMap(({ id, mergeFailure, isMerged, reviews }) => {
    const finding = !isMerged && findBlockingReview(reviews);
    const note = finding ? formatVerdictReason(finding, language) : mergeFailure?.note;
    return note ? messages.mergeFailure(id, note) : [];
  });
  const blocked = (state.ended ? [] : listBlockedTasks(state)).map(
    ({ id, reason }) => `${id}: ${formatVerdictReason({ why: 'blocked', note: reason?.note }, language)}`,
  );
  const hold = state.hold && STATUS_MESSAGES[language].hold[state.hold.code];
  const { failedChecks, branchError } = getTrialsState(state);
  return [hold, ...blocked, ...unmergedLines, failedChecks, branchError].flatMap((line) =>
    line ? truncateLine(line) : [],
  );
}

export const truncateLine = (text: string): string => truncateText(toSingleLine(text), 300);
