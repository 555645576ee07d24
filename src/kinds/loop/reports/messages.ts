const en = {
  journal: (round: number, name: string) => `Codex Loop round ${round} - ${name}`,
  feedback: (round: number) => `Feedback from round ${round}`,
  implement: 'Implement',
  check: 'Check',
  verify: 'Verify',
  changed: 'Changed files',
  result: 'Result',
  yes: 'yes',
  no: 'no',
  passed: 'passed',
  notRun: 'Not run.',
  noVerdict: 'no verdict',
  failedAt: (stage: string) => `failed at ${stage}`,
  exited: (exit: number | null) => (exit === null ? 'reached its time limit' : `exited ${exit}`),
  nothingToFix: 'The round passed, so there is nothing to settle.',
  roundFailed: (name: string, round: number, stage: string) => `${name}: round ${round} failed at ${stage}`,
};

const zh: typeof en = {
  journal: (round, name) => `Codex Loop 第${round}轮 - ${name}`,
  feedback: (round) => `第${round}轮反馈`,
  implement: '实现',
  check: '检查',
  verify: '验证',
  changed: '是否有变更',
  result: '结果',
  yes: '是',
  no: '否',
  passed: '通过',
  notRun: '未运行。',
  noVerdict: '没有结论',
  failedAt: (stage) => `未通过：${stage}`,
  exited: (exit) => (exit === null ? '超时' : `退出码 ${exit}`),
  nothingToFix: '本轮已通过，没有待处理的问题。',
  roundFailed: (name, round, stage) => `${name}：第${round}轮未通过：${stage}`,
};

export const LOOP_MESSAGES = { en, zh };
