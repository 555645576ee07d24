import { formatOmission, formatStepLabel, formatTaskLabel, formatTaskStatusReason } from '../../engine/explain.ts';
import { type Language, STATUS_MESSAGES } from '../../engine/explain-messages.ts';
import { getForgeName } from '../../engine/forges.ts';
import { listJustFailedTasks } from '../../engine/reducers/provider-errors.ts';
import { findTask, getRepo, getTask } from '../../engine/selectors.ts';
import type { RunState } from '../../engine/state.ts';
import type { Outcome, Step } from '../../engine/steps.ts';
import { abbreviateCommit, formatIsoTime, formatUsd } from '../../lib/text.ts';
import { formatDuration } from '../../platform/duration.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createLogEntry, createLogEntryFactory, type LogEntry } from './log-entry.ts';

/** Not shown as progress: steps with no slot finish quickly, polls repeat for days, and an early check decides nothing. */
export const isBackgroundStep = ({ kind, slot }: Step): boolean =>
  slot === undefined || kind === 'poll' || kind === 'restack' || kind === 'premerge';

/** The log entries for the `outcome` of `step` and the state changes that it caused. */
export function createStepLogEntries(record: RunRecord, step: Step, outcome: Outcome, language: Language): LogEntry[] {
  const { state } = record;
  const { ms, usage, note } = outcome;
  if (step.kind === 'premerge')
    return [createLogEntry('trace', `${formatStepLabel(record.model, step)}: ${formatResult(outcome)}`, note)];
  const usageText = [ms !== undefined && formatDuration(ms), usage?.usd != null && formatUsd(usage.usd)]
    .filter(Boolean)
    .join(', ');
  // If the step stops the run, the run summary prints its `note`.
  const displayedOutcome = !step.task && state.hold?.step === step.key ? { ...outcome, note: undefined } : outcome;
  const resultEntries = [
    ...createInterruptionEntries(record, step, displayedOutcome, language),
    ...createResultEntries(record, step, displayedOutcome, language),
  ];
  const headline = `${formatStepLabel(record.model, step)}: ${formatResult(outcome)}${usageText && ` (${usageText})`}`;
  const isNoteReported = note !== undefined && resultEntries.some(({ text }) => text.includes(note));
  const taskIds = [step.task, ...(outcome.returned ?? []).map(({ task }) => task)];
  const blocked = createBlockedTaskEntries(state, taskIds, language);
  // A blocked task's reason already includes the result of its last step.
  const reportedEntries = step.task && blocked.length > 0 ? blocked : [...resultEntries, ...blocked];
  const level = reportedEntries.length > 0 || isBackgroundStep(step) ? 'trace' : 'detail';
  const summary = createLogEntry(level, headline, isNoteReported || blocked.length > 0 ? undefined : note);
  const warnings = (state.agentWarnings ?? [])
    .filter((warning) => warning.step === step.key)
    .map(({ agent, text }) => createLogEntry('warn', `Warning from ${agent}`, text));
  const toolErrors = (outcome.toolErrors ?? []).map((text) =>
    createLogEntry('warn', `Tool error in ${formatStepLabel(record.model, step)}`, text),
  );
  const omissions = (outcome.inspection?.omitted ?? []).map((omission) =>
    createLogEntry('warn', `Left out of ${formatTaskLabel(step.task ?? '')}`, formatOmission(omission, 'en')),
  );
  const skips = (outcome.skipped?.failures ?? []).map((failure) =>
    createLogEntry('warn', 'Skipping a detected command that fails on the base', failure.note),
  );
  return [
    summary,
    ...omissions,
    ...warnings,
    ...toolErrors,
    ...skips,
    ...createFlakyCheckEntries(record, step, outcome),
    ...reportedEntries,
  ];
}

/** One entry for each blocked task among `taskIds` and the tasks whose deferred failures were just applied. */
export function createBlockedTaskEntries(
  state: RunState,
  taskIds: (string | undefined)[],
  language: Language,
): LogEntry[] {
  const tasks = [...taskIds.flatMap((id) => findTask(state, id) ?? []), ...listJustFailedTasks(state)];
  return [...new Set(tasks)]
    .filter(({ next }) => next === 'blocked')
    .map((task) =>
      createLogEntryFactory(language).createTopicEntry(
        task.reason?.code === 'question' ? 'question' : 'blocked',
        'bad',
        STATUS_MESSAGES[language].blocked(formatTaskLabel(task.id, language)) +
          formatTaskStatusReason(state, task, language, state.updatedAt),
      ),
    );
}

/** A merge step's `result` is `done` even if it lands nothing, so one with `returned` changes is described by counts. */
function formatResult({ result, landed = [], returned = [] }: Outcome): string {
  return returned.length > 0 ? `${landed.length} landed, ${returned.length} returned` : result.replace('_', ' ');
}

function formatBaselineSuccess(state: RunState, repo: string): string {
  const { repos } = state.policy;
  const hasChecks =
    !state.repos[repo]?.areAllChecksSkipped && repos.some(({ name, hasChecks }) => name === repo && hasChecks);
  return `Baseline ${hasChecks ? 'checks passed' : 'setup succeeded'}${repos.length > 1 ? ` in ${repo}` : ''}`;
}

function createFlakyCheckEntries({ state }: RunRecord, { key }: Step, { flakyChecks = [] }: Outcome): LogEntry[] {
  const entries = flakyChecks.map((command) =>
    createLogEntry('warn', 'A flaky check failed, then passed alone', command),
  );
  if (state.checksSerializedBy !== key) return entries;
  return [
    ...entries,
    createLogEntry('warn', 'Checks run one at a time from now on, since they may share a port or a database'),
  ];
}

function createInterruptionEntries(
  record: RunRecord,
  step: Step,
  { result, note }: Outcome,
  language: Language,
): LogEntry[] {
  const { messages, createTopicEntry } = createLogEntryFactory(language);
  const { name, provider = '', model } = step.agent ?? {};
  const outage = record.state.outages[provider];
  if (result === 'limited' && outage)
    return [createTopicEntry('trouble', 'warn', messages.unavailable(provider, formatIsoTime(outage.until)), note)];
  if (result === 'model_rejected')
    return [createLogEntry('warn', `${model} was rejected, so ${name} uses its own default model`)];
  if (result === 'refused') return [createTopicEntry('trouble', 'bad', messages.cannotRun(name), note)];
  if (result === 'timeout') return [createLogEntry('warn', `${formatStepLabel(record.model, step)} timed out`, note)];
  if (result === 'lost')
    return [createLogEntry('warn', `${formatStepLabel(record.model, step)} lost its process`, note)];
  return [];
}

function createResultEntries(record: RunRecord, step: Step, outcome: Outcome, language: Language): LogEntry[] {
  const { state } = record;
  const { messages, createTopicEntry } = createLogEntryFactory(language);
  const { result, note, landed = [], returned = [] } = outcome;
  const task = step.task ? getTask(state, step.task) : undefined;
  const subject = task ? formatTaskLabel(task.id, language) : messages.subjects[step.kind];

  const deferralEntries = (outcome.deferred ?? []).map(({ task: id, paths }) =>
    createLogEntry(
      'info',
      `${formatTaskLabel(id)} waits for another task to resolve a conflict first`,
      paths.join(', '),
    ),
  );
  if (step.kind === 'restack' && returned.length === 0)
    return [...createRestackEntries(step, outcome), ...deferralEntries];
  if (step.kind === 'merge' || step.kind === 'restack') {
    return [
      ...deferralEntries,
      ...landed.flatMap(({ task: id, resolvedPaths }) =>
        resolvedPaths
          ? createLogEntry(
              'good',
              `${formatTaskLabel(id)} had a conflict that needed no agent`,
              resolvedPaths.join(', '),
            )
          : [],
      ),
      ...landed.map(({ task: id, commit }) =>
        createLogEntry(
          'good',
          `${formatTaskLabel(id)} landed as ${abbreviateCommit(commit)}`,
          getTask(state, id).title,
        ),
      ),
      ...returned.map((rejection) =>
        createLogEntry(
          'warn',
          `${formatTaskLabel(rejection.task)} is returned after ${MERGE_REJECTION_LABELS[rejection.why]}`,
          rejection.note,
        ),
      ),
    ];
  }
  if (step.kind === 'publish') {
    const isFirstFailure = !step.checkOnly && getRepo(state, step.repo).publishError?.attemptCount === 1;
    return isFirstFailure ? [createLogEntry('warn', 'The result branch cannot be updated', note)] : [];
  }
  // The run keeps running, so no other chat notification reports this failure.
  if (step.kind === 'sync' && result === 'failed')
    return [
      createTopicEntry(
        'trouble',
        'warn',
        STATUS_MESSAGES[language].syncPending(getForgeName(record.spec.config)),
        note,
      ),
    ];
  if (step.kind === 'adopt' && !state.planning) {
    const phases = state.phases.filter(({ plan }) => plan === step.plan);
    const tasks = phases.reduce((sum, phase) => sum + phase.tasks.length, 0);
    return [createTopicEntry('plan', 'good', messages.planAdopted, messages.planSize(tasks, phases.length))];
  }
  if (step.kind === 'baseline' && result === 'done')
    return [createLogEntry('good', formatBaselineSuccess(state, step.repo))];
  if (task?.kind === 'research' && task.next === 'done')
    return [createLogEntry('good', `${task.id} delivered`, task.title)];
  if (task?.next === 'wait' && result === 'waiting')
    return [
      createLogEntry('info', formatTaskLabel(task.id), formatTaskStatusReason(state, task, 'en', state.updatedAt)),
    ];
  if (result === 'blocked' && step.kind === 'poll')
    return [createTopicEntry('trouble', 'warn', `${subject}: ${STATUS_MESSAGES[language].task.condition}`, note)];
  if (result === 'blocked')
    return [createLogEntry('warn', `${subject} reported a blocker, so the debugger investigates`, note)];
  if (result === 'rework') return [createTopicEntry('rework', 'warn', messages.rework(subject), note)];
  if (result === 'approve' && !task) return [createLogEntry('good', `${subject} passed its review`)];
  if (result === 'failed' && step.kind !== 'poll')
    return [createLogEntry('warn', `${formatStepLabel(record.model, step)} failed`, note)];
  return [];
}

function createRestackEntries(
  { task = '', stack = [], commit, isUpstreamChanged }: Step,
  { result, note }: Outcome,
): LogEntry[] {
  const label = formatTaskLabel(task);
  if (result === 'waiting') return [createLogEntry('info', `${label} waits for its dependencies to land`, note)];
  if (result !== 'done') return [];
  if (isUpstreamChanged) return [createLogEntry('info', `${label} is rebased, because its dependencies changed`)];
  const ids = stack.map((change) => formatTaskLabel(change.task)).join(', ');
  return ids && !commit ? [createLogEntry('info', `${label} starts on the unlanded work of ${ids}`)] : [];
}

const MERGE_REJECTION_LABELS = { conflict: 'a merge conflict', checks: 'failed checks on the merged result' };
