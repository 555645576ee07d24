import type { Language } from '../../../engine/explain-messages.ts';

/** Parameters and return values are Markdown. `id` is a run's id. */
const en = {
  fixed: (commit: string) => `Fixed in ${commit}.`,
  changed: (commit: string) => `The follow-up for this review landed as ${commit}.`,
  unchanged: 'No change was made.',
  unfinished: 'No change was made, because the follow-up was cancelled or failed.',
  needsPerson: '**This pull request needs a person.**',
  causes: {
    ci: 'Its CI fails.',
    review: 'A review is waiting.',
    conflict: 'It conflicts with its target branch.',
  },
  reasons: {
    rounds: (id: string) => `\`max_fix_rounds\` is reached. To allow as many rounds again, run \`codearmy pr ${id}\`.`,
    budget: (id: string) =>
      `The run's budget is spent. To continue, run \`codearmy followup ${id} "…" --detach\`, ` +
      `then \`codearmy resume ${id} --budget USD\`.`,
    environment: (id: string) => `The run has no saved environment. To supply one, run \`codearmy pr ${id}\`.`,
    ineffective: (id: string) => `A fix round changed nothing. See why with \`codearmy status ${id}\`.`,
    refused: (id: string) => `The run refused the fix round. The service's log for ${id} has the cause.`,
  },
  followupHint: 'To request a change yourself, comment with `/codearmy followup` and the instruction.',
  notStarted: '**No run was started.**',
  triggerReasons: {
    edited: 'The issue was edited after it was labelled.',
    budget: '`trigger_label` requires a `budget` in the configuration.',
    running: 'A run for this issue has not ended yet.',
    refused: "The start was refused. The service's log has the cause.",
  },
  relabelHint: 'To try again, remove the label and add it again.',
};

const zh: typeof en = {
  fixed: (commit) => `已在 ${commit} 中修复。`,
  changed: (commit) => `针对此评审的后续任务已合入：${commit}。`,
  unchanged: '未作修改。',
  unfinished: '后续任务已取消或失败，因此未作修改。',
  needsPerson: '**此合并请求需要人工处理。**',
  causes: {
    ci: 'CI 未通过。',
    review: '有评审意见尚待处理。',
    conflict: '它与目标分支存在冲突。',
  },
  reasons: {
    rounds: (id) => `已达到 \`max_fix_rounds\`。如需再允许同样多的轮次，请执行 \`codearmy pr ${id}\`。`,
    budget: (id) =>
      `运行的预算已用完。如需继续，请执行 \`codearmy followup ${id} "…" --detach\`，` +
      `再执行 \`codearmy resume ${id} --budget USD\`。`,
    environment: (id) => `运行没有已保存的环境变量。请执行 \`codearmy pr ${id}\` 来提供。`,
    ineffective: (id) => `上一轮修复没有产生任何修改。可用 \`codearmy status ${id}\` 查看原因。`,
    refused: (id) => `运行拒绝了本轮修复。原因见服务日志中 ${id} 的记录。`,
  },
  followupHint: '如需自行提出修改，请以 `/codearmy followup` 加指示发表评论。',
  notStarted: '**未启动运行。**',
  triggerReasons: {
    edited: '议题在添加标签之后被编辑过。',
    budget: '`trigger_label` 要求配置中设有 `budget`。',
    running: '此议题的上一个运行尚未结束。',
    refused: '启动被拒绝。原因见服务日志。',
  },
  relabelHint: '如需重试，请移除标签后重新添加。',
};

export type FixMessages = typeof en;

export const FIX_MESSAGES: Record<Language, FixMessages> = { en, zh };
