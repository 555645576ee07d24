import type { RunEvent } from '../../engine/events.ts';
import type { Language } from '../../engine/explain-messages.ts';
import type { RunSpec } from '../../engine/spec.ts';
import type { RunState } from '../../engine/state.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { LogEntry } from './log-entry.ts';

/** A label and its lines, as unescaped plain text. */
export type Field = [label: string, ...lines: string[]];

/** Kind-specific content for run summaries. */
export interface RunView {
  /** Printed when the run starts. */
  getStartFields(spec: RunSpec): Field[];
  /** Whether the kind's own settings verify the result, in place of `verify`. */
  hasOwnChecks?(spec: RunSpec): boolean;
  /** A short phrase for the live view, such as "round 2 of 3". */
  formatHeadline(state: RunState): string;
  /** Printed by `status`, and when the run stops. */
  getStatusFields(record: RunRecord): Field[];
  /** Added to the status in chat notifications. */
  getChatFields?(record: RunRecord, language: Language): Field[];
  /** Additional keys for `status --json`. */
  getJsonFields(record: RunRecord): object;
  /**
   * Replaces the default log entries for `event`, the last event applied to `record`, unless it returns `undefined`.
   */
  createLogEntries?(record: RunRecord, event: RunEvent, language: Language): LogEntry[] | undefined;
  /** Only one agent runs at a time, so its activity is printed even if the output is not a terminal. */
  showsAgentActivity?: boolean;
  /** A chat's summary lists the next commands even while the run is working. */
  alwaysSuggestsCommands?: boolean;
}
