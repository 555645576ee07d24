import type * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { formatRunStatusReason, formatStackingStop } from '../../engine/explain.ts';
import {
  countTasksByStatus,
  isVerified,
  listBlockedTasks,
  listPhaseProgress,
  selectPhaseWindow,
} from '../../engine/progress.ts';
import { computeRunStatus, getKnownCost } from '../../engine/status.ts';
import { validateControl } from '../../engine/validate-control.ts';
import { getKind } from '../../kinds/index.ts';
import { shortenRef } from '../../lib/text.ts';
import { listOpenQuestions } from '../../runtime/reports/selectors.ts';
import { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { findLandedResults, listRepoResults } from './find-landed-results.ts';
import { RunViewInput, summarizeTask } from './list-run-tasks.ts';
import { openCachedRun } from './record-cache.ts';

const MAX_BLOCKED_TASKS = 10;
const MAX_PHASES = 100;
const RUN_COMMANDS = ['pause', 'resume', 'steer', 'replan', 'update', 'abort'] as const;

/** Everything about a run that needs no history. Its size does not grow with the number of tasks. */
export async function getRunOverview({ home, env }: CallerContext, input: z.input<typeof RunViewInput>) {
  const { id, language } = parseInput(RunViewInput, input);
  const record = openCachedRun(home, id);
  const { model, spec, state } = record;
  const isLanded = state.ended === 'completed' && (await hasLanded(record, env));
  const blockedTasks = state.ended ? [] : listBlockedTasks(state);
  // Each blocked task has its own reason below.
  const reason = formatRunStatusReason({ ...state, active: [] }, language, Date.now());
  return {
    id: spec.id,
    kind: spec.kind,
    title: spec.title,
    state: computeRunStatus(state),
    reason,
    stackingNotice: formatStackingStop(state, language),
    isEnded: state.ended !== undefined,
    isLanded,
    isVerified: isVerified(state),
    hasPlan: 'replan' in model.controls,
    hold: state.ended ? undefined : state.hold?.code,
    holdStep: state.hold?.step,
    canFollowUp: !validateControl(model, state, { command: 'followup' }),
    questions: listOpenQuestions(record),
    blockedTasks: blockedTasks.slice(0, MAX_BLOCKED_TASKS).map((task) => summarizeTask(record, task, language)),
    /** The controls that the run would accept. */
    commands: RUN_COMMANDS.filter((command) => !validateControl(model, state, { command })),
    repos: spec.repos.map(({ name, source, branch, baseRef }) => ({
      name,
      source,
      branch,
      base: baseRef && shortenRef(baseRef),
    })),
    createdAt: state.createdAt,
    activeDurationMs: state.activeDurationMs,
    /** `activeDurationMs` grows from this time on, if a step is running. */
    activeSince: Object.keys(state.inFlight).length > 0 ? state.updatedAt : undefined,
    pullRequestUrl: getForgeSyncStatus(record)?.merge_requests.findLast((url) => /^https?:/.test(url)),
    counts: countTasksByStatus(state),
    phases: selectPhaseWindow(listPhaseProgress(state), MAX_PHASES).map(({ phase, status, done, total }) => ({
      id: phase.id,
      title: phase.title,
      status,
      done,
      total,
    })),
    agentCount: Object.values(state.inFlight).filter(({ step }) => step.agent).length,
    parallel: state.policy.parallel,
    budget: state.policy.budget,
    spend: { ...state.spend, usd: getKnownCost(state.spend) },
    spendByRole: state.spendByRole ?? [],
  };
}

async function hasLanded(record: RunRecord, env: NodeJS.ProcessEnv): Promise<boolean> {
  const { id, home } = record.paths;
  const landedById = await findLandedResults(home, [{ id, results: listRepoResults(record) }], cleanEnvironment(env));
  return landedById.get(id) === true;
}

export async function getRunPanels({ home }: CallerContext, input: z.input<typeof RunViewInput>) {
  const { id, language } = parseInput(RunViewInput, input);
  const record = openCachedRun(home, id);
  return (await getKind(record.spec).loadReports()).listPanels?.(record, language) ?? [];
}
