import type { Control } from '../../engine/controls.ts';
import type { RunEvent } from '../../engine/events.ts';
import {
  formatControlLabel,
  formatCost,
  formatRunStatusReason,
  formatStackingStop,
  formatStepLabel,
} from '../../engine/explain.ts';
import type { Language } from '../../engine/explain-messages.ts';
import { computeRunStatus } from '../../engine/status.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { RunKind } from '../run-kind.ts';
import { createJobLogEntries } from './job-log-entries.ts';
import { createLogEntry, createLogEntryFactory, type LogEntry } from './log-entry.ts';
import { createBlockedTaskEntries, createStepLogEntries, isBackgroundStep } from './step-log-entries.ts';

/** The log entries for `event`, which must be the last event applied to `record`. */
export function createLogEntries(
  record: RunRecord,
  { view }: RunKind,
  event: RunEvent,
  language: Language = 'en',
): LogEntry[] {
  const defaultEntries = createDefaultLogEntries(record, event, language);
  const stackingStop =
    record.state.stackWaste?.stoppedAtSeq === event.seq && formatStackingStop(record.state, language);
  if (stackingStop)
    defaultEntries.push(createLogEntryFactory(language).createTopicEntry('trouble', 'warn', stackingStop));
  const kindEntries = view?.createLogEntries?.(record, event, language);
  // The first default entry has the step's duration and cost, so it is kept for `logs`.
  return kindEntries
    ? [...defaultEntries.slice(0, 1).map(({ text }) => createLogEntry('trace', text)), ...kindEntries]
    : defaultEntries;
}

function createDefaultLogEntries(record: RunRecord, event: RunEvent, language: Language): LogEntry[] {
  const { model, state, history } = record;
  const { messages, createTopicEntry } = createLogEntryFactory(language);
  const step = 'key' in event ? history.steps.get(event.key)?.step : undefined;
  switch (event.type) {
    case 'created':
      return [createLogEntry('trace', `Run ${record.spec.id} created`)];
    case 'control':
      return [createControlLogEntry(event.control, language)];
    case 'step_started':
      if (event.step.job) return [];
      return [
        createLogEntry(
          isBackgroundStep(event.step) ? 'trace' : 'detail',
          `${formatStepLabel(model, event.step)} started`,
        ),
      ];
    case 'step_finished':
      if (step?.job) return createJobLogEntries(state, step.job, event.outcome, language);
      return step ? createStepLogEntries(record, step, event.outcome, language) : [];
    case 'step_stuck':
      return [
        createTopicEntry(
          'trouble',
          'bad',
          messages.stepError(step ? formatStepLabel(model, step) : event.key),
          event.error,
        ),
      ];
    case 'host': {
      const { name, slots, note } = event.host;
      return [
        slots > 0
          ? createLogEntry('info', `Host ${name} joined`, note)
          : createTopicEntry('trouble', 'warn', messages.hostUnavailable(name), note),
      ];
    }
    case 'job_woken':
      return [createLogEntry('trace', `Webhook received for ${event.job}`)];
    case 'phase_finished':
      return [
        createTopicEntry(
          'phase',
          'good',
          messages.phaseFinished(event.phase),
          state.phases.find(({ id }) => id === event.phase)?.title,
        ),
      ];
    case 'deferral_ended':
      return [
        createLogEntry('trace', 'No other task can run, so the deferred agent errors are resolved'),
        ...createBlockedTaskEntries(state, [], language),
      ];
    case 'parked':
      return [
        createLogEntry(
          'trace',
          `Run stopped (${computeRunStatus(state)})`,
          formatRunStatusReason(state, 'en', event.at),
        ),
      ];
    case 'ended':
      return [createLogEntry('detail', `Run ${event.result} (cost: ${formatCost(state.spend)})`)];
  }
}

function createControlLogEntry(control: Control, language: Language): LogEntry {
  const { by, via, message } = control;
  const { messages, createTopicEntry } = createLogEntryFactory(language);
  const label = formatControlLabel(control);
  return createTopicEntry('control', 'info', messages.control(label, by, via), message);
}
