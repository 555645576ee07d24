import type { Control } from '../engine/controls.ts';
import type { RunSpec } from '../engine/spec.ts';
import type { RunRecord } from '../store/run-record.ts';

/** Kind-specific forge content. Each method is a pure function. */
export interface ForgeView {
  /** A live run reports on an issue even if only a merge request was asked for. */
  requiresIssue?: boolean;
  /** Markdown that replaces the default task table. */
  renderTable?(record: RunRecord, links: MergeRequestLinks): string;
  /** `defaults` holds the result branch's merge request, once a task has landed. */
  listMergeRequests?(
    record: RunRecord,
    defaults: DesiredMergeRequest[],
    issue: number | undefined,
  ): DesiredMergeRequest[];
  /** Additional comments on the issue. */
  listComments?(record: RunRecord): DesiredComment[];
  /** The issue that the kind's own file names. */
  findIssue?(record: RunRecord): number | undefined;
  /** What the run will do to the target branch. If `isAutomatic`, it does so with no command from a person. */
  findRequiredAction?(spec: RunSpec): { action: 'merge'; isAutomatic: boolean };
  /** What the run would do after `command` with no further decision by a person. `branch` defaults to the target. */
  findBranchAction?(
    record: RunRecord,
    command: Control['command'],
  ): { action: 'merge' | 'push'; branch?: string } | undefined;
}

/** Posted once, and never edited. */
export interface DesiredComment {
  key: string;
  renderBody(): string;
}

/** The desired state of a branch's merge request. */
export interface DesiredMergeRequest {
  key: string;
  repo: string;
  branch: string;
  commit: string;
  /** `commit` need not descend from the previous one, so the branch is force-pushed. */
  isRewritten?: boolean;
  /** The newest commits serve only the existing merge request, and are not pushed once it is merged or closed. */
  requiresOpenRequest?: boolean;
  /** Plain text. */
  title: string;
  /** Markdown. */
  description: string;
  state: 'draft' | 'ready' | 'closed';
  labels?: string[];
  comments?: DesiredComment[];
}

/** A reference such as `!12` for each merge request that has been created, by `key`. */
export type MergeRequestLinks = Record<string, string | undefined>;
