import { expect, test } from 'vitest';
import { splitIntoRows } from '../../web/screens/run/time-scale.ts';

test('overlapping intervals get separate rows, and a later interval reuses the first free row', () => {
  const first = { start: 0, end: 5 };
  const overlapping = { start: 2, end: 9 };
  const adjacent = { start: 5, end: 7 };
  expect(splitIntoRows([adjacent, overlapping, first])).toEqual([[first, adjacent], [overlapping]]);
});
