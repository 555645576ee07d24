import type { Language } from '../../../engine/explain-messages.ts';
import type { ControlRequest } from '../../../engine/model.ts';
import type { RunState } from '../../../engine/state.ts';
import { getSteeredGoal } from './controls.ts';
import { findTrial, getTrialsState } from './state.ts';

const en = {
  contribute: () => 'Added to the run.',
  steer: () => 'The goal has changed, and the trials of this round are ranked again.',
  cancel: (trial: string) => `${trial} is cancelled. Its agent and its job are being stopped, and the rest go on.`,
  accept: (trial: string) => `${trial} is the candidate. It wins only if it passes the gates and is confirmed.`,
  merge: (trial: string) => `The merge request of ${trial} will be merged, at the commit that was measured.`,
};

const zh: typeof en = {
  contribute: () => '已加入本次运行。',
  steer: () => '目标已更改，本轮试验已重新排名。',
  cancel: (trial) => `${trial} 已取消，正在停止它的智能体和作业；其余试验继续。`,
  accept: (trial) => `${trial} 已成为候选；仍须通过门槛和复测才能胜出。`,
  merge: (trial) => `${trial} 的合并请求将按被测量的提交合并。`,
};

/** Describes `control` if its effect is specific to trials runs. */
export function describeControl(state: RunState, control: ControlRequest, language: Language): string | undefined {
  const messages = { en, zh }[language];
  const { command, task = '' } = control;
  if (command === 'accept' && findTrial(state, task)?.finalReason?.why === 'confirmed') return messages.merge(task);
  if (command === 'steer')
    return getSteeredGoal(state, control) === getTrialsState(state).goal ? undefined : messages.steer();
  return command === 'contribute' || command === 'cancel' || command === 'accept' ? messages[command](task) : undefined;
}
