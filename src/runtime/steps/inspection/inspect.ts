// Inspects a change when a step saves it, and again after the merge queue rebases it onto the result branch.

import { findForge } from '../../../engine/forges.ts';
import { type Finding, type Inspection, MAX_OMISSION_COUNT, type Omission } from '../../../engine/inspection.ts';
import { listLandedFindings, listTaskFindings } from '../../../engine/reducers/approval.ts';
import { findTask } from '../../../engine/selectors.ts';
import type { Change, CheckResult } from '../../../engine/step-report.ts';
import type { Task } from '../../../engine/task.ts';
import { isWithin } from '../../../platform/fs/files.ts';
import { listChanges } from '../../../platform/git/diff.ts';
import { listUnencryptedFiles } from '../../../platform/git/filters/unencrypted.ts';
import { findMergeBase } from '../../../platform/git/refs.ts';
import type { Clone } from '../../../platform/git/types.ts';
import { formatFindings } from '../../prompts/inspection.ts';
import { findLastWorkReport, listTaskCheckCommands } from '../../prompts/task.ts';
import type { StepContext } from '../context.ts';
import { createPathMatcher } from '../review-input.ts';
import { readForcedRoots } from './edit-filter.ts';
import type { InspectedDiff } from './file-change.ts';
import { applyRules, type RuleSettings, summarizeFindings } from './findings.ts';
import { findStillIgnored } from './ignored-files.ts';
import { findCommittedSecrets, formatSecretViolation } from './secrets.ts';

const MAX_LISTED_PATHS = 50;

export interface InspectedWork {
  inspection: Inspection;
  /** Why the change can be neither pushed nor landed, whoever approves it. */
  violation?: string;
  protectedPaths: string[];
  /** A file was left out because it holds a secret. */
  hasSecret: boolean;
}

/** Inspects the change that a step of `task` has saved. `omissions` are what the edit filter left out of it. */
export async function inspectWork(
  context: StepContext,
  task: Task,
  diff: InspectedDiff,
  omissions: Omission[],
): Promise<InspectedWork> {
  const { step } = context;
  const clone = context.getClone();
  const { changes } = diff;
  const settings = getRuleSettings(context, [task]);
  const previous = step.commit ? task.inspection : undefined;
  const ignoredRoots = [...new Set([...(previous?.ignoredRoots ?? []), ...readForcedRoots(context)])];
  const added = changes.flatMap(({ status, path }) => (status === 'added' ? path : []));
  const [findings, protectedPaths, ignored] = await Promise.all([
    task.merges ? applyRulesToMerge(clone, diff, task.merges, settings) : applyRules(clone, diff, settings),
    findProtectedPaths(context, diff, task.merges),
    findStillIgnored(clone, context.getWorktree(), added, ignoredRoots),
  ]);

  // A resumed conversation has not been told that its file was left out.
  const isPending = ({ path, reason }: Omission) =>
    (reason !== 'secret' || step.agent?.session !== undefined) &&
    !omissions.some((omission) => omission.path === path) &&
    !changes.some((change) => isWithin(change.path, path));
  const omitted = [...omissions, ...(previous?.omitted ?? []).filter(isPending)];
  const secretPaths = omitted.flatMap(({ path, reason }) => (reason === 'secret' ? path : []));
  const violations = [
    secretPaths.length > 0 && formatSecretViolation(limitPaths(secretPaths)),
    protectedPaths.length > 0 && formatProtectedViolation(protectedPaths),
    ignored.length > 0 &&
      `Git ignores ${limitPaths(ignored).join(', ')}, so it would not land. Stop ignoring it, or remove it.`,
  ];
  const inspection = {
    findings: summarizeFindings(findings),
    omitted: omitted.sort((a, b) => Number(!a.keptAt) - Number(!b.keptAt)).slice(0, MAX_OMISSION_COUNT),
    ignoredRoots: ignoredRoots.filter((root) => ignored.some((path) => isWithin(path, root))),
  };
  const violation = violations.filter(Boolean).join('\n') || undefined;
  return {
    inspection: context.secrets.redactAll(inspection),
    violation,
    protectedPaths,
    hasSecret: secretPaths.length > 0,
  };
}

interface Landing {
  tip: string;
  commit: string;
  tasks: Task[];
  /** The heads that `commit` merges unmodified. Their changes are not attributed to any task. */
  heads: string[];
}

/**
 * Inspects the diff from `tip` to `commit`, and returns a failed check for a violation. A task's own diff is not
 * sufficient: a merge follows renames, and so applies an edit at the path to which the other side moved the file.
 */
export async function inspectLanding(context: StepContext, landing: Landing): Promise<CheckResult[]> {
  const { record, step, secrets } = context;
  const { tip, commit, heads } = landing;
  const clone = context.getClone();
  let changes = await listChanges(clone, tip, commit);
  for (const head of heads) changes = await excludeChangesFrom(clone, head, landing, changes);

  const isProtected = createPathMatcher(record.spec.config.protected);
  const paths = changes.map(({ path }) => path);
  const protectedPaths = paths.filter(isProtected);
  const unencrypted = await listUnencryptedFiles(clone, commit, paths);
  const secretPaths = await findCommittedSecrets(clone, { bases: [tip, ...heads], commit, changes }, secrets.values);
  const findings = await findCarriedFindings(context, landing, changes);
  const violations = [
    secretPaths.length > 0 && `It holds the value of a secret, which must be removed: ${secretPaths.join(', ')}`,
    protectedPaths.length > 0 && formatProtectedViolation(protectedPaths),
    unencrypted.length > 0 &&
      `These were saved before a rule encrypted them: ${limitPaths(unencrypted).join(', ')}. ` +
        'They are encrypted now, and need no edit.',
    findings.length > 0 && `The merge carried it into files that nobody approved it for:\n${formatFindings(findings)}`,
  ];
  const output = secrets.redact(violations.filter(Boolean).join('\n'));
  return output ? [{ command: 'inspection', exit: 1, output, log: record.paths.report(step.key) }] : [];
}

/** The findings among those of `changes` that no task made at that path, and that were not approved at another. */
async function findCarriedFindings(context: StepContext, landing: Landing, changes: Change[]): Promise<Finding[]> {
  const { record } = context;
  const { tip, commit, tasks, heads } = landing;
  const inspectedChanges = tasks.flatMap((task) => findLastWorkReport(record, task)?.changes ?? []);
  // The person who reverts a task asks for its tests to be removed too.
  for (const reverted of tasks.flatMap((task) => findTask(record.state, task.reverts)?.commit ?? []))
    inspectedChanges.push(...(await listChanges(context.getClone(), `${reverted}^`, reverted)));
  const inspected = new Set(inspectedChanges.map(({ path }) => path));
  const carried = { base: heads.at(-1) ?? tip, commit, changes: changes.filter(({ path }) => !inspected.has(path)) };
  const findings = summarizeFindings(await applyRules(context.getClone(), carried, getRuleSettings(context, tasks)));
  if (findings.length === 0) return [];
  const approved = [...listLandedFindings(record.state), ...tasks.flatMap(listTaskFindings)];
  const isApproved = ({ kind, detail }: Finding) =>
    detail !== '' && approved.some((other) => other.approver && other.kind === kind && other.detail === detail);
  return findings.filter((finding) => !isApproved(finding));
}

function getRuleSettings({ record, kindSteps }: StepContext, tasks: Task[]): RuleSettings {
  const { config, repos } = record.spec;
  const commands = [
    ...tasks.flatMap((task) => listTaskCheckCommands(record, task)),
    ...(kindSteps.listCheckCommands?.(record.spec) ?? []),
  ];
  const isUrl = repos.some(({ name, isUrl }) => isUrl && name === tasks[0]?.repo);
  return {
    commands: [...new Set(commands)],
    hasRemoteCi: Boolean(findForge(config) || kindSteps.pushesToRemote?.(record.spec) || isUrl),
  };
}

/** The protected paths in `changes`, except those that match `head`, the base commit that the task merges. */
async function findProtectedPaths(
  context: StepContext,
  { commit, changes }: InspectedDiff,
  head?: string,
): Promise<string[]> {
  const paths = changes.map(({ path }) => path).filter(createPathMatcher(context.record.spec.config.protected));
  if (!head || paths.length === 0) return paths;
  const differing = await listChangedPaths(context.getClone(), head, commit);
  return paths.filter((path) => differing.has(path));
}

/** The findings of a resolved merge against each parent, except those that the other parent introduced. */
async function applyRulesToMerge(clone: Clone, { base, commit }: InspectedDiff, head: string, settings: RuleSettings) {
  const mergeBase = await findMergeBase(clone, base, head);
  const applyBetween = async (from: string, to: string) =>
    applyRules(clone, { base: from, commit: to, changes: await listChanges(clone, from, to) }, settings);
  const findIntroduced = async (parent: string, otherParent: string) => {
    const inherited = new Set(
      (await applyBetween(mergeBase ?? parent, otherParent)).map((finding) => JSON.stringify(finding)),
    );
    return (await applyBetween(parent, commit)).filter((finding) => !inherited.has(JSON.stringify(finding)));
  };
  const findings = [...(await findIntroduced(base, head)), ...(await findIntroduced(head, base))];
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()];
}

async function excludeChangesFrom(clone: Clone, head: string, { tip, commit }: Landing, changes: Change[]) {
  if (changes.length === 0 || head === commit) return [];
  const mergeBase = await findMergeBase(clone, tip, head);
  const differingFromHead = await listChangedPaths(clone, head, commit);
  // People may have changed a path on both sides, as on the base and on a remote.
  const changedOnTip = mergeBase ? await listChangedPaths(clone, mergeBase, tip) : new Set();
  return changes.filter(({ path }) => differingFromHead.has(path) && !changedOnTip.has(path));
}

const listChangedPaths = async (clone: Clone, from: string, to: string): Promise<Set<string>> =>
  new Set((await listChanges(clone, from, to)).map(({ path }) => path));

const limitPaths = (paths: string[]): string[] =>
  paths.length > MAX_LISTED_PATHS ? [...paths.slice(0, MAX_LISTED_PATHS), '…'] : paths;

const formatProtectedViolation = (paths: string[]): string =>
  `It changed protected paths, which must be put back as they were: ${paths.join(', ')}`;
