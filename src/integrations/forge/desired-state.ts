// The desired state of the forge, computed from the record without network access.

import { getForgeProjectRepo } from '../../config/forge.ts';
import { getRepo } from '../../engine/selectors.ts';
import { findRunResult } from '../../engine/status.ts';
import { formatSection, joinBlocks } from '../../lib/markdown.ts';
import type { DesiredMergeRequest } from '../../runtime/forge-view.ts';
import { createReportContext } from '../../runtime/reports/context.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatForgeCodeBlock, formatForgeCodeSpan } from './escape.ts';
import { isResultFromRound } from './fixes/rounds.ts';
import { FORGE_MESSAGES } from './messages.ts';
import { renderResultDescription } from './result-description.ts';
import type { KindViews } from './views.ts';

/** Includes `createdAt`, so that the key differs from that of a previous run with the same id. */
export const getMarkerKey = ({ spec, state }: RunRecord, name: string): string =>
  `${spec.id}.${state.createdAt}.${name}`;

export function listDesiredMergeRequests(
  record: RunRecord,
  { forge }: KindViews,
  issue: number | undefined,
): DesiredMergeRequest[] {
  const defaults = listResultMergeRequests(record, issue);
  return forge?.listMergeRequests?.(record, defaults, issue) ?? defaults;
}

function listResultMergeRequests(record: RunRecord, issue: number | undefined): DesiredMergeRequest[] {
  const context = createReportContext(record);
  const { state, spec } = context;
  const repo = getForgeProjectRepo(spec);
  const { name, branch, baseCommit } = repo;
  const { published: commit, base } = getRepo(state, name);
  if (!commit || commit === base || commit === baseCommit) return [];
  const isReady = findRunResult(state) === 'completed' || Boolean(state.isUpdating && !state.ended);
  const description = renderResultDescription(context, repo, issue, isReady);
  const fields = { key: 'result', repo: name, branch, commit, title: spec.title, description };
  return [{ ...fields, requiresOpenRequest: isResultFromRound(record), state: isReady ? 'ready' : 'draft' }];
}

export function renderRunDescription(record: RunRecord): string {
  const { spec, messages, language } = createReportContext(record);
  return joinBlocks(
    FORGE_MESSAGES[language].madeBy(formatForgeCodeSpan(spec.id)),
    formatSection(messages.heading.goal, formatForgeCodeBlock(spec.objective)),
    formatSection(messages.heading.constraints, formatForgeCodeBlock(spec.constraints.join('\n'))),
  );
}
