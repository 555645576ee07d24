import { join } from 'node:path';
import { estimatePendingPlan } from '../../app/queries/estimate-plan.ts';
import { formatFinding, formatRunStatusReason, formatStackingStop, formatTaskLabel } from '../../engine/explain.ts';
import { getForgeName } from '../../engine/forges.ts';
import { listBlockedTasks, listTasks, listUnverifiedRepos } from '../../engine/progress.ts';
import { listLandedFindings } from '../../engine/reducers/approval.ts';
import { getRepo, listSkippedCommands } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import { computeRunStatus } from '../../engine/status.ts';
import { getSuggestedCommands } from '../../engine/suggested-commands.ts';
import { getKind } from '../../kinds/index.ts';
import { formatReviewFindings } from '../../lib/review-text.ts';
import { formatTruncatedList, pluralize, toSingleLine } from '../../lib/text.ts';
import { buildFetchCommand, hasUnlandedWork, listOpenQuestions } from '../../runtime/reports/selectors.ts';
import { selectAvailableCommands } from '../../store/clone.ts';
import { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type Colorizer, STYLE_BY_STATUS, skipColor } from './colors.ts';
import { formatEstimateField } from './estimate.ts';
import { formatForgeStatus } from './forge.ts';
import { formatDuration, formatField, formatHangingIndent } from './layout.ts';
import { formatCostAndBudget, formatTaskCounts, RUN_STATUS_LABELS } from './totals.ts';

/** The run's status when `run` or `watch` exits, and the suggested commands. */
export const formatRunSummary = (record: RunRecord): string[] => [
  ...formatRunOutcome(record, skipColor),
  '',
  ...formatNextCommands(record),
];

export function formatRunOutcome(record: RunRecord, colorize: Colorizer): string[] {
  const { state, spec, paths } = record;
  const status = computeRunStatus(state);
  const { calls, tokens } = state.spend;
  const unverified = listUnverifiedRepos(state);
  const hasChecks = state.hasModelChecks || state.policy.repos.some((repo) => repo.hasChecks);
  const hasUncheckedChanges = unverified.some((name) => getRepo(state, name).hasUncheckedChanges);
  const checkedRepoReason = hasUncheckedChanges ? 'those of a changed project did not run' : 'none have passed';
  const unverifiedReason = hasChecks ? checkedRepoReason : 'none are set';
  const branches = spec.repos.map(({ name, branch }) => {
    const isPublished = getRepo(state, name).published !== undefined;
    return `${spec.repos.length > 1 ? `${name}: ` : ''}${branch}${isPublished ? '' : ' (not created)'}`;
  });
  const fetchCommands = formatTruncatedList(
    state.ended ? listTasks(state).filter((task) => hasUnlandedWork(record, task)) : [],
    3,
    (task) => buildFetchCommand(record, task),
    (count) => `and ${count} more, in the final report`,
  );
  const statusLabel = colorize('bold', colorize(STYLE_BY_STATUS[status], RUN_STATUS_LABELS[status]));
  const page = state.ended ? 'reports/final-report.md' : state.planning?.proposal && 'plan.md';
  return [
    `${statusLabel} · ${spec.id} · ${toSingleLine(spec.title)}`,
    ...formatField('Reason', formatReason(record)),
    ...formatField('Log', record.readReport(state.hold?.step)?.checks?.at(-1)?.log),
    ...formatField('Questions', ...formatNumberedList(listOpenQuestions(record))),
    ...formatField(
      'Findings',
      ...formatNumberedList(formatReviewFindings(record.readReport(state.hold?.step)?.verdict ?? {}, 'en')),
    ),
    ...listBlockedTasks(state)
      .slice(0, 3)
      .flatMap(({ id, reason }) => {
        const { work, verdict } = record.readReport(reason?.step) ?? {};
        const requirements = work?.blocked ? [work.blocked.needs ?? ''] : (verdict?.findings ?? []);
        return formatField(
          'Needs',
          ...requirements.map((requirement) => requirement && `${formatTaskLabel(id)}: ${requirement}`),
        );
      }),
    ...(getKind(spec).view?.getStatusFields(record) ?? []).flatMap((entry) => formatField(...entry)),
    ...formatField('Tasks', formatTaskCounts(state)),
    ...formatField(
      'Checks',
      unverified.length > 0 && `${unverifiedReason} in ${unverified.join(', ')}, so the result is unverified`,
      ...spec.repos
        .flatMap((repo) => listSkippedCommands(state, repo))
        .map((command) => `skipped, because it fails on the base: ${command}`),
    ),
    ...formatField('Approved', ...formatLandedFindings(state)),
    ...formatField(
      'Cost',
      [
        formatCostAndBudget(state).replace(/^cost /, ''),
        pluralize(calls, 'call'),
        tokens && pluralize(tokens, 'token'),
        state.jobMs && `${formatDuration(state.jobMs)} of jobs`,
      ]
        .filter(Boolean)
        .join(' · '),
    ),
    ...formatEstimateField(estimatePendingPlan(record)),
    ...formatField('Time', state.ended && formatDuration(state.updatedAt - state.createdAt)),
    ...formatField('Branch', ...branches),
    ...formatForgeStatus(getForgeName(record.spec.config), getForgeSyncStatus(record)),
    ...formatField('Stack', formatStackingStop(state, 'en')),
    ...formatField('Unlanded', ...fetchCommands),
    ...formatField('Record', paths.record, page && join(paths.record, page)),
  ];
}

export const formatNextCommands = (record: RunRecord): string[] =>
  formatField(
    'Next',
    ...selectAvailableCommands(record, getSuggestedCommands(record.model, record.state, record.spec.id)),
  );

/** `hold.note` is only one paragraph of its step's report, so the full text is read from the report. */
function formatReason(record: RunRecord): string | null {
  const { state } = record;
  const { problem, questions } = record.readReport(state.hold?.step) ?? {};
  const hold = state.hold && { ...state.hold, note: questions ? undefined : (problem ?? state.hold.note) };
  return formatRunStatusReason({ ...state, hold }, 'en', Date.now());
}

const formatNumberedList = (texts: string[]): string[] =>
  texts.flatMap((text, index) => formatHangingIndent(`${index + 1}. `, text));

const formatLandedFindings = (state: RunState): string[] =>
  formatTruncatedList(
    listLandedFindings(state),
    3,
    (finding) => toSingleLine(`${formatTaskLabel(finding.task)}: ${formatFinding(finding, 'en')}`),
    (count) => `and ${count} more, in the final report`,
  );
