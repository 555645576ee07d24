// Page paths, relative to the root of the run record.
import { posix } from 'node:path';
import type { RunModel } from '../../engine/model.ts';

export const getPhaseDirectory = (id: string): string => `phases/${id}`;

export const getTaskDirectory = (task: { id: string; phase: string; directoryPhase?: string }): string =>
  `${getPhaseDirectory(task.directoryPhase ?? task.phase)}/tasks/${task.id}`;

const REVIEW_PATH_PREFIXES = {
  plan_review: 'plans/reviews/PR',
  review: 'reviews/R',
  milestone: 'reports/reviews/M',
  accept: 'reports/reviews/A',
};
export type ReviewKind = keyof typeof REVIEW_PATH_PREFIXES;

/** The review of a task, and the other reviews that `model` declares a step for. */
export const listReviewKinds = ({ schemas }: RunModel): ReviewKind[] =>
  (Object.keys(REVIEW_PATH_PREFIXES) as ReviewKind[]).filter((kind) => kind === 'review' || schemas.stepKinds?.[kind]);

/** For the kind `review`, the path is relative to the task's directory. */
export const getReviewPath = (kind: ReviewKind, index: number): string =>
  `${REVIEW_PATH_PREFIXES[kind]}${String(index + 1).padStart(3, '0')}.md`;

export const getPageName = (file: string): string => posix.basename(file, '.md');

/** A relative Markdown link to `targetPath`, for a page in `fromDirectory`. */
export const formatPageLink = (label: string, fromDirectory: string, targetPath: string): string =>
  `[${label}](${encodeURI(posix.relative(`/${fromDirectory}`, `/${targetPath}`))})`;
