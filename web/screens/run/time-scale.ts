export interface Interval {
  start: number;
  end: number;
}

/** An idle period takes at most this share of the busy time. */
const MAX_IDLE_SHARE = 0.03;

/**
 * Returns a function that maps a time within `intervals` to a percentage. Idle periods are shortened, so that a night's
 * wait for an answer does not shrink every step to a line.
 */
export function createTimeScale(intervals: Interval[]): (time: number) => number {
  const sorted = intervals.toSorted((a, b) => a.start - b.start);
  const origin = sorted[0]?.start ?? 0;
  const idlePeriods: Interval[] = [];
  let lastEnd = origin;
  for (const { start, end } of sorted) {
    if (start > lastEnd) idlePeriods.push({ start: lastEnd, end: start });
    lastEnd = Math.max(lastEnd, end);
  }
  const busyMs = idlePeriods.reduce((rest, { start, end }) => rest - (end - start), lastEnd - origin);
  const getPosition = (time: number) =>
    idlePeriods
      .filter(({ end }) => end <= time)
      .reduce(
        (position, { start, end }) => position - Math.max(0, end - start - MAX_IDLE_SHARE * busyMs),
        time - origin,
      );
  const length = getPosition(lastEnd) || 1;
  return (time) => (100 * getPosition(time)) / length;
}

/** Distributes `intervals` over the fewest rows in which none overlap. */
export function splitIntoRows<T extends Interval>(intervals: T[]): T[][] {
  const rows: T[][] = [];
  for (const interval of intervals.toSorted((a, b) => a.start - b.start)) {
    const freeRow = rows.find((row) => row.every(({ end }) => end <= interval.start));
    if (freeRow) freeRow.push(interval);
    else rows.push([interval]);
  }
  return rows;
}
