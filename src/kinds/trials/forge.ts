import { findForge } from '../../engine/forges.ts';
import { needsPushApproval } from '../../engine/reducers/approval.ts';
import { getTask } from '../../engine/selectors.ts';
import { formatForgeCodeBlock, formatForgeCodeSpan, formatTableCell } from '../../integrations/forge/escape.ts';
import { formatBulletList, formatSection, joinBlocks } from '../../lib/markdown.ts';
import { formatReviewItems } from '../../lib/review-text.ts';
import type { DesiredComment, DesiredMergeRequest, ForgeView } from '../../runtime/forge-view.ts';
import { createReportContext } from '../../runtime/reports/context.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { getTrialsPolicy, getTrialsState, type Trial } from './model/state.ts';
import { TRIALS_MESSAGES } from './reports/messages.ts';
import { findTrialCommit, findTrialVerdict, formatGoal, getTrialBranch } from './reports/selectors.ts';
import { getTrialsSummary } from './reports/summary.ts';
import { renderMeasurementTable, renderTrialsTable } from './reports/tables.ts';

/** The issue shows the trials table, and each trial has a merge request with its metrics and reviews. */
export const trialsForgeView: ForgeView = {
  requiresIssue: true,

  findIssue: ({ spec }) => spec.trials?.issue,

  findRequiredAction: ({ trials }) => ({ action: 'merge', isAutomatic: trials?.policy.autoMerge === true }),

  findBranchAction({ state }, command) {
    // A trial that was accepted before it won can still be steered, and is then merged.
    const hasAcceptedTrial = getTrialsState(state).trials.some((trial) => trial.isAccepted && !trial.finalReason);
    const leadsToMerge = command === 'accept' || getTrialsPolicy(state).autoMerge || hasAcceptedTrial;
    return leadsToMerge ? { action: 'merge' } : undefined;
  },

  renderTable(record, links) {
    const { state, messages, language } = createReportContext(record);
    return joinBlocks(
      formatBulletList(formatGoal(getTrialsState(state).goal, language).map(formatForgeCodeSpan)),
      renderTrialsTable(record, formatTableCell, ({ id }) => links[id] ?? ''),
      ...getTrialsSummary(record, language).map(([label, ...lines]) =>
        messages.field(label, lines.map(formatForgeCodeSpan).join(' ')),
      ),
    );
  },

  listMergeRequests(record, defaults, issue) {
    const { whole } = TRIALS_MESSAGES[record.spec.config.language];
    // After `pr`, trials that were decided locally have only their result's merge request.
    const isLocal = findForge(record.spec.config) && !record.state.policy.hasForge;
    return [
      ...(isLocal ? [] : getTrialsState(record.state).trials).flatMap(
        (trial) => createTrialMergeRequest(record, trial, issue) ?? [],
      ),
      ...defaults.map((result) => ({ ...result, title: whole(result.title) })),
    ];
  },

  listComments(record) {
    const { repeats } = TRIALS_MESSAGES[record.spec.config.language];
    return getTrialsState(record.state).flagged.map(({ hypothesis, pitfall }, i) => ({
      key: `flagged-${i}`,
      renderBody: () => formatForgeCodeBlock(repeats(hypothesis, pitfall)),
    }));
  },
};

function createTrialMergeRequest(
  record: RunRecord,
  trial: Trial,
  issue: number | undefined,
): DesiredMergeRequest | undefined {
  const { state, spec, messages, language } = createReportContext(record);
  const { label, howToAccept } = TRIALS_MESSAGES[language];
  const { id, slug, hypothesis, resource } = trial;
  const commit = findTrialCommit(state, trial);
  if (!commit || needsPushApproval(getTask(state, id))) return undefined;
  // Until the round finishes, a `steer` can still change the verdict.
  const { verdict, reason = '' } =
    ((trial.finalReason || state.aborting) && findTrialVerdict(state, trial, language)) || {};
  const outcome = verdict && joinBlocks(messages.field(label.verdict, verdict), formatForgeCodeBlock(reason));
  const { repo, title, stepCount } = getTask(state, id);
  return {
    key: id,
    repo,
    commit,
    branch: getTrialBranch(spec, issue, slug),
    isRewritten: true,
    title: `${id}: ${title}`,
    description: joinBlocks(
      formatBulletList([
        issue !== undefined && messages.field(label.issue, `#${issue}`),
        messages.field(label.resource, formatForgeCodeSpan(resource)),
      ]),
      formatSection(label.hypothesis, formatForgeCodeBlock(hypothesis)),
      outcome,
      verdict === 'merge' &&
        !getTrialsPolicy(state).autoMerge &&
        howToAccept(formatForgeCodeSpan(`codearmy accept ${spec.id} ${id}`)),
    ),
    state: verdict === 'merge' ? 'ready' : verdict === 'reject' || verdict === 'aborted' ? 'closed' : 'draft',
    labels: [`trial::${verdict ?? 'running'}`],
    comments: [
      ...listTrialComments(record, trial),
      ...(outcome ? [{ key: `${id}.${trial.round}.${stepCount}.${verdict}`, renderBody: () => outcome }] : []),
    ],
  };
}

function listTrialComments(record: RunRecord, trial: Trial): DesiredComment[] {
  const { state, messages, language } = createReportContext(record);
  const listMeasurementComments = (measurement: Trial['measured']): DesiredComment[] => {
    const text = measurement && renderMeasurementTable(state, trial, measurement, language, formatTableCell);
    return text ? [{ key: measurement.job, renderBody: () => text }] : [];
  };
  const reviews = trial.reviews.map(({ reviewer, stance, note, step }, i) => ({
    key: `${trial.id}.review-${i}`,
    renderBody() {
      const report = record.readReport(step);
      const lines = report ? [report.verdict?.summary, ...formatReviewItems(report, language)] : [note];
      return joinBlocks(
        messages.field(formatForgeCodeSpan(reviewer), stance),
        formatForgeCodeBlock(lines.filter(Boolean).join('\n')),
      );
    },
  }));
  return [...listMeasurementComments(trial.measured), ...reviews, ...listMeasurementComments(trial.confirmation)];
}
