import type { Language } from '../../engine/explain-messages.ts';

/** Parameters and return values are Markdown. */
const en = {
  blockers: 'Blockers',
  now: 'Now',
  issue: 'Issue',
  mergeRequests: 'Merge requests',
  planAdopted: 'Plan adopted',
  requiresUserAction: 'The run needs a person',
  undelivered: 'The merge request is not up to date',
  tooMany: 'There are too many notes to post them all. The rest are in the record of the run.',
  draft: 'It is a draft until the run has accepted the result.',
  footer: 'codearmy keeps this note current. To command the run, comment with `/codearmy` and a command.',
  lastFooter: 'The run has ended, and no longer polls for comments. Give commands in a terminal.',
  openFindings: 'Open findings',
  passedOnResult: 'passed on the result',
  notFinal: 'has not passed on the final result',
  notRun: 'Not run',
  passedOnTask: (task: string) => `passed for ${task}`,
  madeBy: (run: string) => `Opened by the codearmy run ${run}.`,
  control: (command: string, by: string, via: string) => `**${command}** by ${by} (${via})`,
};

const zh: typeof en = {
  blockers: '阻塞',
  now: '正在进行',
  issue: '议题',
  mergeRequests: '合并请求',
  planAdopted: '计划已采纳',
  requiresUserAction: '运行需要人工处理',
  undelivered: '合并请求尚未更新',
  tooMany: '评论过多，不再逐条发布。其余内容见运行记录。',
  draft: '在结果通过验收之前，它保持草稿状态。',
  footer: '本评论由 codearmy 持续更新。如需控制运行，请以 `/codearmy` 加命令发表评论。',
  lastFooter: '运行已结束，不再轮询评论。请在终端执行命令。',
  openFindings: '遗留问题',
  passedOnResult: '已在最终结果上通过',
  notFinal: '尚未在最终结果上通过',
  notRun: '未运行',
  passedOnTask: (task) => `已在 ${task} 上通过`,
  madeBy: (run) => `由 codearmy 运行 ${run} 创建。`,
  control: (command, by, via) => `**${command}**，来自 ${by}（${via}）`,
};

export const FORGE_MESSAGES: Record<Language, typeof en> = { en, zh };
