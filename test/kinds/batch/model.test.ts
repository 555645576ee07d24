import { expect, test } from 'vitest';
import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { History } from '../../../src/engine/history.ts';
import { countTasksByStatus } from '../../../src/engine/progress.ts';
import { applyEvent, createState } from '../../../src/engine/reducers/apply-event.ts';
import { batchModel } from '../../../src/kinds/batch/model/index.ts';
import { countChangedSections, findTerms, validateLineCount } from '../../../src/kinds/batch/model/quality.ts';
import { countAllItems } from '../../../src/kinds/batch/model/state.ts';
import { findStopCause } from '../../../src/kinds/batch/model/stop-conditions.ts';
import { selectByWeight } from '../../../src/kinds/batch/model/weighted-selection.ts';
import { isUnlanded } from '../../../src/runtime/reports/selectors.ts';

const PANEL = ['x', 'y', 'z'];
const census = { count: 0, waiting: 0, skipped: 0 };

/** Runs `batchModel` over `rounds` of slugs. A step succeeds unless `overrideOutcome` returns an outcome. */
function simulateBatch(
  rounds,
  overrideOutcome = () => undefined,
  { panel = PANEL, pushes = false, gate = false, observe = () => {}, onHold = () => false } = {},
) {
  const agent = [{ name: 'command', provider: 'p' }];
  const policy = {
    kind: 'batch',
    parallel: 4,
    budget: {},
    limits: { failures: 2, reworks: 2 },
    repos: [{ name: 'r' }],
    roles: Object.fromEntries(['writer', 'refiner', ...panel].map((role) => [role, agent])),
    batch: { stages: { q: [{ name: 'writer', role: 'writer' }] }, panel, refinements: 2, hasCommands: gate, pushes },
  };
  const state = createState(batchModel, { seq: 1, at: 0, type: 'created', policy, bases: { r: 'start' } });
  const steps = [];
  const getDefaultOutcome = ({ kind, key, candidates }) => {
    const slugs = rounds[state.batch.round];
    const stop = findStopCause(state.batch, {}, census, false) ?? (slugs ? undefined : 'queues');
    const listFinishedItems = () =>
      Object.values(state.tasks).filter(({ item, next }) => item && /done|failed/.test(next));
    if (kind === 'draw') return { draw: { items: (slugs ?? []).map((id) => ({ id, queue: 'q' })), census, stop } };
    if (kind === 'finalize') return { filed: listFinishedItems().map(({ id }) => id) };
    if (kind === 'merge') return { landed: candidates.map(({ task }) => ({ task, commit: key })) };
    return { review: { result: 'approve', score: 5 }, execute: { commit: key } }[kind];
  };
  for (let now = 0; !state.ended && !state.isAwaitingInput; now += 100_000) {
    const [{ step } = {}] = Object.values(state.inFlight);
    const createFinishedEvent = () => ({
      type: 'step_finished',
      key: step.key,
      outcome: { result: 'done', ...getDefaultOutcome(step), ...overrideOutcome(step) },
    });
    const event = {
      ...(decideNextEvent(batchModel, state, now).event ?? createFinishedEvent()),
      seq: state.seq + 1,
      at: now,
    };
    applyEvent(batchModel, state, event);
    if (event.step) steps.push(event.step);
    observe(state, event);
    if (state.isAwaitingInput && onHold(state))
      applyEvent(batchModel, state, {
        type: 'control',
        control: { id: `${now}`, command: 'resume' },
        seq: state.seq + 1,
        at: now,
      });
  }
  return { state, steps };
}

const VERDICTS = { p: 'approve', f: 'rework', r: 'reject' };

// Each token is one reply: p (pass), f (refine) or r (reject) with a score, or - for no verdict.
test.each([
  ['all pass with a mean of 4', 'p5 p4 p3', 'x y z', 'done'],
  ['two reject', 'r1 p5 r2', 'x y z', 'panel'],
  ['one rejects, then approves the fix', 'p5 r1 p5 p4', 'x y z refiner y', 'done'],
  ['all pass with a low mean', 'p3 p4 p3 p4 p4', 'x y z refiner x z', 'done'],
  ['the second review has two rejections', 'f3 r2 p5 r1 r1', 'x y z refiner x y', 'panel'],
  ['one reviewer never approves', 'p5 p5 f3 f3 f3', 'x y z refiner z refiner z', 'refiner'],
  ['a member gives no verdict', 'p5 - - -', 'x y y y', 'panel'],
])('the panel, where %s', (_, replies, calls, expectedStage) => {
  const remainingReplies = replies
    .split(' ')
    .map(([word, score]) => ({ result: VERDICTS[word] ?? 'failed', score: Number(score) }));
  const { state, steps } = simulateBatch([['a']], ({ kind }) =>
    kind === 'review' ? remainingReplies.shift() : undefined,
  );
  expect(steps.flatMap(({ agent }) => agent?.role ?? []).join(' ')).toBe(`writer ${calls}`);
  expect(state.tasks.a.item.failedStage ?? state.tasks.a.next).toBe(expectedStage);
});

test('state and history sizes are bounded, totals are complete, and a reused slug repeats no step key', () => {
  const rounds = Array.from({ length: 100 }, (_, round) => [
    ...Array.from({ length: 19 }, (_, i) => `item-${1000 + round}-${i}`),
    `again-${round % 10}`,
  ]);
  const history = new History();
  const sizes = [];
  const observe = (state, event) => {
    history.add(event);
    if (event.outcome?.draw) history.compactBefore(state.compacted?.before ?? 0);
    if (event.type === 'phase_finished') sizes.push([JSON.stringify(state).length, history.steps.size]);
  };
  const overrideOutcome = ({ task }) => (task?.startsWith('again') ? { result: 'blocked' } : undefined);
  const { state, steps } = simulateBatch(rounds, overrideOutcome, { panel: [], observe });

  for (const [i, finalSize] of sizes[99].entries()) expect(finalSize).toBeLessThan(sizes[20][i] * 1.05);
  expect(countAllItems(state)).toMatchObject({ landed: 1900, graveyard: 100 });
  expect(countTasksByStatus(state)).toMatchObject({ total: 2000, done: 1900 });
  expect(new Set(steps.map(({ key }) => key)).size).toBe(steps.length);
});

test('a batch in which every item fails pauses before processing its whole queue', () => {
  const rounds = Array.from({ length: 10 }, (_, round) => Array.from({ length: 20 }, (_, i) => `i${round}-${i}`));
  const { state } = simulateBatch(rounds, ({ task }) => task && { result: 'rework' });
  expect(state).toMatchObject({ paused: {}, batch: { round: 3, stop: { why: 'barren' } } });
});

const TWELVE_ITEM_ROUND = [[...'abcdefghijkl']];

test.each([
  ['a writer that crashes', ({ kind }) => kind === 'execute', 'failed'],
  ['a writer that is blocked', ({ kind }) => kind === 'execute', 'blocked'],
  ['a member with no verdict', ({ agent }) => agent?.role === 'y', 'failed'],
  ['a gate whose commands fail', ({ kind }) => kind === 'check', 'failed'],
])('%s for every item holds the run, and costs no item and no finished call', (_, isAffected, result) => {
  const holds = [];
  const overrideOutcome = (step) => holds.length === 0 && isAffected(step) && { result };
  const onHold = (state) => holds.push([state.hold.note, countAllItems(state).graveyard, state.backlog.length > 0]);
  const { state, steps } = simulateBatch(TWELVE_ITEM_ROUND, overrideOutcome, { gate: true, onHold });
  expect(holds).toEqual([[expect.stringContaining('5 items in a row'), 0, true]]);
  expect(countAllItems(state)).toMatchObject({ landed: 12, graveyard: 0 });
  expect(steps.filter(({ agent }) => agent?.role === 'x')).toHaveLength(12);
});

test('items that always fail are requeued only once', () => {
  const overrideOutcome = ({ task }) => task < 'h' && { result: 'blocked' };
  const { state } = simulateBatch(TWELVE_ITEM_ROUND, overrideOutcome, { onHold: () => true });
  expect(countAllItems(state)).toMatchObject({ landed: 5, graveyard: 7 });
});

test('a failed build is not pushed, and a batch whose last build failed does not complete', () => {
  const { state, steps } = simulateBatch([['a']], ({ kind }) => kind === 'finalize' && { result: 'failed' }, {
    pushes: true,
  });
  expect([state.ended, steps.some(({ kind }) => kind === 'push')]).toEqual(['failed', false]);
});

test('a push that keeps failing holds the run, and starts no further round', () => {
  const { state } = simulateBatch([['a'], ['b']], ({ kind }) => kind === 'push' && { result: 'failed' }, {
    pushes: true,
  });
  expect(state).toMatchObject({ hold: { code: 'trouble' }, batch: { round: 1 } });
});

test('selection follows the shares across rounds, and uses other queues when one is empty', () => {
  const createQueue = (name, share, length) => ({ name, share, items: name.repeat(length)[Symbol.iterator]() });
  const selectSorted = (...args) =>
    selectByWeight(...args)
      .sort()
      .join('');
  expect(selectSorted([createQueue('a', 1, 9), createQueue('b', 1, 9)], 6, {})).toBe('aaabbb');
  expect(selectSorted([createQueue('a', 1, 9), createQueue('b', 1, 1)], 6, {})).toBe('aaaaab');
  const [queues, credits] = [[createQueue('a', 0.75, 9), createQueue('b', 0.25, 9)], {}];
  expect(
    Array.from({ length: 8 }, () => selectSorted(queues, 1, credits))
      .sort()
      .join(''),
  ).toBe('aaaaaabb');
});

test('a term matches regardless of case, width, whitespace and invisible characters', () => {
  for (const text of ['NIGHT jar', 'night\r\n  jar', 'ｎｉｇｈｔ jar', 'ni\u200bght jar'])
    expect(findTerms(text, ['Night Jar', 'owl'])).toEqual(['Night Jar']);
});

test('the line count bounds are inclusive', () => {
  const isValid = (text) => validateLineCount(text, { min: 2, max: 3 }) === undefined;
  expect(['a\n', 'a\nb', 'a\nb\nc\n', 'a\nb\nc\nd'].map(isValid)).toEqual([false, true, true, false]);
});

test('sections are counted by heading, and not by a comment in a code block', () => {
  const text = '# A\n1\n# B\n```\n# c\n2\n# d\n3\n```\n# E\n4\n';
  expect(countChangedSections(text, text.replace('2', 'x').replace('3', 'y'))).toBe(1);
  expect(countChangedSections(text, `${text.replace('1', 'x')}# F\n`)).toBe(2);
  expect(countChangedSections(text, '# A\n1\n')).toBe(2);
});

test('a commit that is restored after an empty fix counts as unlanded again', () => {
  const observed = [];
  const overrideOutcome = ({ kind, key, agent }) => {
    if (kind === 'review') return { result: 'rework', score: 1 };
    return agent?.role === 'refiner' ? { result: 'failed', commit: key, isEmpty: true } : undefined;
  };
  const observe = ({ tasks }, { outcome }) => outcome?.isEmpty && observed.push(isUnlanded(tasks.a));
  simulateBatch([['a']], overrideOutcome, { observe });
  // The last failure moves the item to the graveyard without restoring its commit.
  expect(observed).toEqual([true, true, false]);
});
