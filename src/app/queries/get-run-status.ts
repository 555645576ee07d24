import * as z from 'zod';
import { formatRunStatusReason, formatTaskStatusReason } from '../../engine/explain.ts';
import { mapForges } from '../../engine/forges.ts';
import { listHosts } from '../../engine/hosts/reducers.ts';
import type { TaskFinding } from '../../engine/inspection.ts';
import { HOUR_MS, listJobs } from '../../engine/jobs/job.ts';
import { listNeeds } from '../../engine/needs.ts';
import { isVerified, listTasks } from '../../engine/progress.ts';
import { listLandedFindings, listTaskFindings } from '../../engine/reducers/approval.ts';
import { countAttempts, getRepo, listActiveTasks } from '../../engine/selectors.ts';
import { listStackedDependencies } from '../../engine/stack.ts';
import type { RunState } from '../../engine/state.ts';
import { computeRunStatus, computeTaskStatus, getKnownCost } from '../../engine/status.ts';
import { getKind } from '../../kinds/index.ts';
import { findLandedCommit, listOpenQuestions } from '../../runtime/reports/selectors.ts';
import { getForgeSyncStatus } from '../../store/forge/sync-status.ts';
import { readJobOutputTail } from '../../store/job-files.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { readServiceInfo } from '../service-control/info.ts';
import { estimatePendingPlan } from './estimate-plan.ts';
import { openRun } from './open-run.ts';

export const JOB_TAIL_BYTES = 2000;

/** Without `id`, the run that was active last. */
export const GetRunStatusInput = z.object({ id: z.string().optional() });
export type RunStatusJson = ReturnType<typeof getStatusJson>;

export const getRunStatus = async ({ home }: CallerContext, input: z.input<typeof GetRunStatusInput>) =>
  readStatusJson(openRun(home, parseInput(GetRunStatusInput, input).id));

export const readStatusJson = async (record: RunRecord): Promise<RunStatusJson> =>
  getStatusJson(record, (await readServiceInfo(record.paths.home)) !== undefined);

/** The output of `status --json`. Its field names are a public interface. */
export function getStatusJson(record: RunRecord, isServiceUp: boolean) {
  const { state, spec, paths } = record;
  const now = Date.now();
  const hasMultipleRepos = spec.repos.length > 1;
  const repos = spec.repos.map(({ name, branch }) => ({
    name,
    branch,
    commit: getRepo(state, name).published ?? null,
    verified: isVerified(state, name),
  }));
  return {
    id: spec.id,
    kind: spec.kind,
    title: spec.title,
    state: computeRunStatus(state),
    reason: formatRunStatusReason(state, 'en', now),
    questions: listOpenQuestions(record),
    needs: listNeeds(state),
    branch: spec.repos[0].branch,
    ...(hasMultipleRepos && { repos }),
    dir: paths.record,
    service: isServiceUp ? 'up' : 'down',
    hosts: getHostsJson(record),
    verified: isVerified(state),
    cost_usd: getKnownCost(state.spend),
    tokens: state.spend.tokens,
    unpriced_calls: state.spend.unpriced,
    stack: state.policy.stack ? getStackJson(state) : undefined,
    estimate: estimatePendingPlan(record),
    tool_errors: (state.toolErrors ?? []).map(({ task = null, step, text }) => ({ task, step, text })),
    ...getInspectionJson(state),
    ...getJobsJson(record),
    ...mapForges((id) => spec.config[id] && getForgeSyncStatus(record)),
    ...getKind(spec).view?.getJsonFields(record),
    tasks: listTasks(state).map((task) => ({
      id: task.id,
      phase: task.phase,
      ...(hasMultipleRepos && { repo: task.repo }),
      title: task.title,
      state: computeTaskStatus(state, task, now),
      attempts: countAttempts(task),
      commit: findLandedCommit(task),
      reason: formatTaskStatusReason(state, task, 'en', now),
      host: findStepHost(record, task.running),
      stacked_on: task.stack && listStackedDependencies(state, task),
    })),
  };
}

const getStackJson = ({ stackWaste }: RunState) => ({
  stopped: stackWaste?.stoppedAtSeq !== undefined,
  wasted_calls: stackWaste?.callCount ?? 0,
});

/** The hosts of a multi-host run, the coordinator first. */
export function getHostsJson({ spec, state }: RunRecord) {
  const { parallel } = state.policy;
  const workers = listHosts(state).map(({ name, slots, note }) => ({
    name,
    keeps_record: false,
    slots: Math.min(slots, parallel),
    running: listStepKeys(state, name),
    note: note ?? null,
  }));
  const name = spec.config.hosts?.keeper;
  const coordinator = { keeps_record: true, slots: parallel, running: listStepKeys(state, undefined), note: null };
  return name === undefined ? undefined : [{ name, ...coordinator }, ...workers];
}

/** The host on which a task's step is running, if the run is shared. */
export function findStepHost({ spec, state }: RunRecord, key: string | undefined): string | undefined {
  const step = state.inFlight[key ?? '']?.step;
  return step && (step.host ?? spec.config.hosts?.keeper);
}

const listStepKeys = (state: RunState, host: string | undefined): string[] =>
  Object.values(state.inFlight).flatMap(({ step }) => (step.task && step.host === host ? step.key : []));

/** The findings of the changes that have landed or are in progress, and the paths that were left out of changes. */
function getInspectionJson(state: RunState) {
  const formatEntry = ({ task, kind, path, detail, approver }: TaskFinding, landed: boolean) => ({
    task,
    kind,
    path,
    detail,
    approved_by: approver ?? null,
    landed,
  });
  const pending = listActiveTasks(state).flatMap(listTaskFindings);
  return {
    weakened_tests: [
      ...listLandedFindings(state).map((finding) => formatEntry(finding, true)),
      ...pending.map((finding) => formatEntry(finding, false)),
    ],
    omitted_files: listTasks(state).flatMap(({ id, inspection }) =>
      (inspection?.omitted ?? []).map(({ path, reason, keptAt }) => ({
        task: id,
        path,
        reason,
        kept_at: keptAt ?? null,
      })),
    ),
  };
}

const getJobsJson = ({ state, paths }: RunRecord) => ({
  job_hours: Math.round(((state.jobMs ?? 0) / HOUR_MS) * 1e4) / 1e4,
  jobs: listJobs(state).map(({ id, task, resource, status, cancelAttemptCount, resourceError }) => ({
    id,
    task: task ?? null,
    resource,
    state: cancelAttemptCount > 0 ? 'cancelling' : status.state,
    ref: status.ref ?? null,
    node: status.node ?? null,
    seconds: Math.round((status.ms ?? 0) / 1000),
    note: resourceError?.note ?? status.note ?? null,
    ...readJobOutputTail(paths, id, JOB_TAIL_BYTES),
  })),
});
