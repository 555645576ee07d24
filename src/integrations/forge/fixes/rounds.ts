// A fix round is a control that codearmy sends for a pull request. Its id names its cause, so the run record alone says
// what has been handled.
import type { Control } from '../../../engine/controls.ts';
import { DEFAULT_FIX_SETTINGS } from '../../../engine/forge.ts';
import { findForge } from '../../../engine/forges.ts';
import { REOPENING_COMMANDS } from '../../../engine/validate-control.ts';
import type { RunRecord } from '../../../store/run-record.ts';

const ROUND_PREFIX = 'fix-round-';
const ADOPTION_PREFIX = 'adopt-';

/** Undefined unless the user has asked codearmy to maintain the run's pull request, and the run takes follow-ups. */
export function findFixSettings({
  spec,
  model,
}: Pick<RunRecord, 'spec' | 'model'>): typeof DEFAULT_FIX_SETTINGS | undefined {
  const forge = findForge(spec.config);
  const { pullRequest } = spec.config;
  if (!forge || !(forge.isRequested || pullRequest) || !('followup' in model.controls)) return undefined;
  return {
    autoFix: pullRequest?.autoFix ?? DEFAULT_FIX_SETTINGS.autoFix,
    maxFixRounds: pullRequest?.maxFixRounds ?? DEFAULT_FIX_SETTINGS.maxFixRounds,
  };
}

export const getRoundId = (cause: 'ci' | 'review' | 'conflict', key: string): string =>
  `${ROUND_PREFIX}${cause}-${key}`;

export const getAdoptionId = (repo: string, head: string): string => `${ADOPTION_PREFIX}${repo}-${head}`;

export const isAutomaticControlId = (id: Control['id']): boolean =>
  id.startsWith(ROUND_PREFIX) || id.startsWith(ADOPTION_PREFIX);

/** Whether the newest change of the result is a round's, with no request by a person since. */
export function isResultFromRound({ spec, history }: RunRecord): boolean {
  const last = history.controls.findLast(
    ({ control }) => REOPENING_COMMANDS.includes(control.command) && !control.id.startsWith(ADOPTION_PREFIX),
  );
  return Boolean(last?.control.id.startsWith(ROUND_PREFIX) && last.at >= (findForge(spec.config)?.requestedAt ?? 0));
}

/** The rounds since a person last gave a `followup` or ran `pr`. */
export function countRounds({ spec, history }: RunRecord): number {
  const requestedAt = findForge(spec.config)?.requestedAt ?? 0;
  const lastRequestIndex = history.controls.findLastIndex(
    ({ control }) => control.command === 'followup' && !isAutomaticControlId(control.id),
  );
  return history.controls
    .slice(lastRequestIndex + 1)
    .filter(({ at, control }) => at >= requestedAt && control.id.startsWith(ROUND_PREFIX)).length;
}
