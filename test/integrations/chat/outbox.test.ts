import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Outbox } from '../../../src/integrations/chat/outbox.ts';
import { formatNotificationDigest } from '../../../src/runtime/reports/notifications.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const createNotification = (seq: number, event = 'rework', text = `News ${seq}`) => ({
  seq,
  at: Date.now(),
  event,
  text,
});

function createOutbox(destination, cursor = { told: 0 }) {
  const sent = [];
  const deliver = async (batch) => {
    sent.push(batch.map(({ seq }) => seq));
    if (destination.shouldFail?.(batch)) throw new Error('Down');
  };
  const outbox = new Outbox(cursor, { ...destination, deliver }, async () => {});
  const advanceAndFlush = (ms: number, ...notifications) => {
    vi.advanceTimersByTime(ms);
    outbox.add(notifications);
    return outbox.flush().catch(() => {});
  };
  return { sent, cursor, outbox, advanceAndFlush };
}

test('batches progress for a minute, and sends a stop notification after a second', async () => {
  const { sent, advanceAndFlush } = createOutbox({ minIntervalMs: 60_000, maxAttempts: 9 });
  await advanceAndFlush(0, createNotification(1));
  await advanceAndFlush(30_000, createNotification(2), createNotification(3));
  expect(sent).toEqual([[1]]);
  await advanceAndFlush(30_000, createNotification(4));
  await advanceAndFlush(1000, createNotification(5), createNotification(6, 'stopped'));
  expect(sent).toEqual([[1], [2, 3, 4], [5, 6]]);
});

test('after a restart, skips delivered notifications and resends an unconfirmed batch unchanged', async () => {
  const { sent, cursor, advanceAndFlush } = createOutbox(
    { minIntervalMs: 60_000, maxAttempts: 9 },
    { told: 1, sending: 3 },
  );
  await advanceAndFlush(
    0,
    createNotification(1),
    createNotification(2),
    createNotification(3),
    createNotification(4, 'finished'),
  );
  await advanceAndFlush(1000);
  expect(sent).toEqual([[2, 3], [4]]);
  expect(cursor).toEqual({ told: 4 });
});

test('retries with backoff, and after maxAttempts continues with the next notification', async () => {
  const { sent, advanceAndFlush } = createOutbox({ maxAttempts: 3, shouldFail: ([{ seq }]) => seq === 1 });
  await advanceAndFlush(0, createNotification(1), createNotification(2));
  for (const ms of [999, 1, 1999]) await advanceAndFlush(ms);
  expect(sent).toEqual([[1], [1]]);
  for (const ms of [1, 1]) await advanceAndFlush(ms);
  expect(sent).toEqual([[1], [1], [1], [2]]);
});

test('drops a notification that cannot be delivered for a day', async () => {
  const { outbox, advanceAndFlush } = createOutbox({
    minIntervalMs: 60_000,
    maxAttempts: Infinity,
    shouldFail: () => true,
  });
  await advanceAndFlush(0, createNotification(1, 'finished'));
  await advanceAndFlush(23 * 3_600_000);
  expect(outbox.isEmpty).toBe(false);
  await advanceAndFlush(2 * 3_600_000);
  expect(outbox.isEmpty).toBe(true);
});

test('truncates a large batch to one message, and keeps the notifications that need user action', () => {
  const spec = { id: '长'.repeat(64), title: '长'.repeat(500), config: { language: 'en' } };
  const manyNotifications = Array.from({ length: 10_000 }, (_, i) =>
    createNotification(i + 2, 'rework', `${i} ${'\u001b'.repeat(500)}`),
  );
  const text = formatNotificationDigest({ spec }, [
    createNotification(1, 'question', 'Which?\nCompleted'),
    ...manyNotifications,
    createNotification(1e6, 'stopped', '停'.repeat(1e5)),
  ]);
  expect(Buffer.byteLength(JSON.stringify(text))).toBeLessThan(19_000);
  expect(text).toContain('• Which?\n  Completed');
  expect(text).toContain('9993 more');
});
