// The rules whose findings land only with approval. They share one read of the changed files.

import { hash } from 'node:crypto';
import type { Finding } from '../../../engine/inspection.ts';
import type { Change } from '../../../engine/step-report.ts';
import { truncateText } from '../../../lib/text.ts';
import { readBlobs } from '../../../platform/git/blobs.ts';
import { withSmudgedTrees } from '../../../platform/git/filters/content.ts';
import type { Clone } from '../../../platform/git/types.ts';
import { findChangedChecks, listEntryPoints, listTestRoots, mayDefineChecks } from './check-scripts.ts';
import { findCiDefinitions } from './ci-definition.ts';
import type { FileChange, InspectedDiff, RuleFinding } from './file-change.ts';
import { findRemovedFilters } from './removed-filters.ts';
import { mayHoldTests } from './test-cases.ts';
import { findWeakenedTests } from './weakened-tests.ts';

/** Findings travel in events, so their number and length are bounded. */
const MAX_FINDING_COUNT = 40;
const MAX_DETAIL_LENGTH = 300;

export interface RuleSettings {
  /** The commands that check the change. */
  commands: string[];
  /** The run pushes to a remote, whose CI would run a changed definition. */
  hasRemoteCi: boolean;
}

/** A finding, with the content of its file that an approval covers. */
type ContentFinding = RuleFinding & { content?: string };

export async function applyRules(clone: Clone, diff: InspectedDiff, settings: RuleSettings): Promise<ContentFinding[]> {
  const { commit, changes } = diff;
  const paths = changes.map(({ path }) => path);
  const ciPaths = settings.hasRemoteCi ? await findCiDefinitions(clone, commit, paths) : [];
  const entryPoints = listEntryPoints(settings.commands);
  const isRelevant = ({ path }: Change) =>
    mayHoldTests(path) || mayDefineChecks(path) || [...ciPaths, ...entryPoints].includes(path);
  const relevant = changes.filter(isRelevant).map(({ path }) => path);
  const removedFilters = await findRemovedFilters(clone, diff);
  if (relevant.length === 0) return removedFilters;

  const files = await readFileChanges(clone, diff, [...relevant, ...entryPoints]);
  const changed = files.filter(({ before, after }) => before !== after);
  const findings: RuleFinding[] = [
    ...removedFilters,
    ...ciPaths.map((path) => ({ kind: 'ci_definition' as const, path, detail: '' })),
    ...findWeakenedTests(changed, listTestRoots(files, settings.commands)),
    ...findChangedChecks(files, settings.commands),
  ];
  const contents = new Map(changed.map(({ path, after }) => [path, after]));
  // A finding with no detail is about the whole file.
  return findings.map((finding) => (finding.detail ? finding : { ...finding, content: contents.get(finding.path) }));
}

/** One finding for each kind and path. Its digest covers what the limits cut off. */
export function summarizeFindings(findings: ContentFinding[]): Finding[] {
  const groups = new Map<string, ContentFinding[]>();
  for (const finding of findings) {
    const isOverflow = groups.size >= MAX_FINDING_COUNT && !groups.has(`${finding.kind}\0${finding.path}`);
    const key = isOverflow ? finding.kind : `${finding.kind}\0${finding.path}`;
    if (!groups.get(key)?.push(finding)) groups.set(key, [finding]);
  }
  return [...groups.values()].map((group) => {
    const [{ kind, path }] = group as [ContentFinding];
    const otherPaths = [...new Set(group.map((finding) => finding.path))].slice(1);
    const details =
      otherPaths.length > 0 ? [`+${otherPaths.length}`, ...otherPaths] : group.map(({ detail }) => detail);
    const detail = truncateText(details.filter(Boolean).join('; '), MAX_DETAIL_LENGTH);
    return { kind, path, detail, digest: hash('sha256', JSON.stringify(group)).slice(0, 16) };
  });
}

async function readFileChanges(clone: Clone, { base, commit }: InspectedDiff, paths: string[]): Promise<FileChange[]> {
  const unique = [...new Set(paths)];
  const texts = await withSmudgedTrees(clone, [base, commit], (view, trees) =>
    readBlobs(
      view,
      unique.flatMap((path) => trees.map((tree) => `${tree}:${path}`)),
    ),
  );
  return unique.map((path, index) => ({ path, before: texts[2 * index], after: texts[2 * index + 1] }));
}
