import type { RunState } from '../../../engine/state.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getBatchSpec } from '../files.ts';
import { countAllItems, countItems, getBatchState, getItemTasks } from '../model/state.ts';

/** The keys are a public interface. The last four values are from the last `draw` step. */
export function getTotalCounts(record: RunRecord) {
  const { round, census } = getBatchState(record.state);
  return { rounds: round, ...countAllItems(record.state), ...census, target: getBatchSpec(record).target ?? null };
}

export function getRoundCounts(state: RunState) {
  const items = getItemTasks(state, state.phases.at(-1)?.tasks ?? []);
  return { drawn: items.length, ...countItems(items) };
}
