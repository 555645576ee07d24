// The approval of an inspection's findings. It is the same for every kind of run.

import type { Control } from '../controls.ts';
import type { Approver, Finding, TaskFinding } from '../inspection.ts';
import type { ControlRequest } from '../model.ts';
import { findTask } from '../selectors.ts';
import type { RunState } from '../state.ts';
import type { Outcome, Step } from '../steps.ts';
import type { Task } from '../task.ts';
import { blockTask, transitionTask } from './task.ts';

export const listUnapprovedFindings = (task: Task, findings = task.inspection?.findings ?? []): Finding[] =>
  findings.filter(({ digest }) => !task.approvals?.[digest]);

/** A push would run the change's CI definition with the project's variables, or publish what was encrypted. */
export const needsPushApproval = (task: Task): boolean =>
  listUnapprovedFindings(task).some(({ kind }) => kind === 'ci_definition' || kind === 'removed_filter');

export const isAwaitingApproval = (task: Task | undefined): boolean =>
  task?.next === 'blocked' && task.reason?.code === 'approval';

/** Applies a finished step of `task`, after the model has transitioned it. Every reviewer is shown the findings. */
export function applyInspectionResult(task: Task, step: Step, { commit, inspection, result }: Outcome): void {
  if (commit && (inspection || task.inspection)) task.inspection = inspection;
  if (step.kind !== 'review' || result !== 'approve' || task.next === 'review') return;
  if ((task.panel?.votes ?? []).every((vote) => vote.result === 'approve'))
    approveFindings(task, { type: 'reviewer', name: step.agent?.role ?? '' });
}

export const listTaskFindings = ({ id, inspection, approvals }: Task): TaskFinding[] =>
  (inspection?.findings ?? []).map((finding) => ({ ...finding, task: id, approver: approvals?.[finding.digest] }));

export const listLandedFindings = ({ compactedFindings = [], tasks }: RunState): TaskFinding[] => [
  ...compactedFindings,
  ...Object.values(tasks).flatMap((task) => (task.next === 'done' ? listTaskFindings(task) : [])),
];

/** Blocks each task in the merge queue that has unapproved findings. */
export function blockUnapprovedChanges(state: RunState): void {
  for (const id of state.active) {
    const task = state.tasks[id];
    if (task?.next === 'merge' && !task.running && listUnapprovedFindings(task).length > 0)
      blockTask(task, { code: 'approval' });
  }
}

/** `approve` without a task is the model's control, if it has one. */
export const isChangeApproval = ({ command, task }: ControlRequest): boolean =>
  command === 'approve' && task !== undefined;

/** Applies `approve` with a task. It approves only the findings that block that task, which the user was shown. */
export function applyApproval(state: RunState, { task: id, by }: Control): void {
  const task = findTask(state, id);
  if (!task || !isAwaitingApproval(task)) return;
  approveFindings(task, { type: 'person', name: by });
  transitionTask(task, 'merge');
}

function approveFindings(task: Task, approver: Approver): void {
  for (const { digest } of listUnapprovedFindings(task)) task.approvals = { ...task.approvals, [digest]: approver };
}
