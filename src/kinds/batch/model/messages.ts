import type { BatchSpec, RoundSelection } from './spec.ts';
import { CONSECUTIVE_FAILURE_LIMITS } from './stop-conditions.ts';

type QueueCounts = RoundSelection['census'];

/** Messages by stop cause. */
const en = {
  builds: () => 'The build failed in two rounds in a row.',
  target: ({ target }: BatchSpec, { count }: QueueCounts) =>
    `The target of ${target} is reached: the count is ${count}.`,
  signal: () => 'A STOP_SIGNAL file asked it to stop.',
  forbidden: () => 'Forbidden terms came up in three rounds in a row.',
  barren: () => `${CONSECUTIVE_FAILURE_LIMITS.graveyard} items or more in a row went to the graveyard.`,
  queues: ({ minQueue }: BatchSpec, { waiting }: QueueCounts) =>
    waiting === 0
      ? 'The queues hold nothing more to do.'
      : `The queues are below their minimum: they hold ${waiting} to do, and min_queue is ${minQueue}.`,
  refillFailed: (note: string) => `The refill failed: ${note}`,
  buildFailed: (note: string) => `The last build failed: ${note}`,
};

const zh: typeof en = {
  builds: () => '连续两轮构建失败。',
  target: ({ target }, { count }) => `已达到目标 ${target}：当前数量为 ${count}。`,
  signal: () => '发现 STOP_SIGNAL 文件，已停止。',
  forbidden: () => '连续三轮出现禁用词。',
  barren: () => `连续至少 ${CONSECUTIVE_FAILURE_LIMITS.graveyard} 个条目进入墓地。`,
  queues: ({ minQueue }, { waiting }) =>
    waiting === 0 ? '队列中已没有待办条目。' : `队列低于下限：剩余 ${waiting} 个条目，min_queue 为 ${minQueue}。`,
  refillFailed: (note) => `补充队列失败：${note}`,
  buildFailed: (note) => `最近一次构建失败：${note}`,
};

export const STOP_MESSAGES = { en, zh };
