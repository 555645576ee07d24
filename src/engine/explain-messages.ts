import { FORGE_IDS, FORGE_NAMES } from './forges.ts';

const FORGE_OFF_SETTINGS = FORGE_IDS.map((id) => `\`${id}: false\``);

import type { Finding, Omission } from './inspection.ts';
import type { BlockingReason } from './state.ts';
import type { TaskReason } from './task.ts';

// Messages have no trailing period, because a note may be appended.
const formatPriceSetting = (model: string) => `prices: { ${JSON.stringify(model)}: { input: USD, output: USD } }`;

const en = {
  hold: {
    red_base: 'The setup or the checks already fail on the base',
    measure: 'A measurement cannot be made',
    questions: 'The planner has questions',
    plan_review: 'The plan reviewer did not approve the plan',
    no_plan: 'The planner gave no usable plan',
    approval: 'The plan is waiting for your approval',
    rounds: 'The result still has gaps after the last allowed round',
    no_verdict: 'A review gave no usable verdict',
    agent: 'An agent cannot run',
    sync: `The work is over, but ${FORGE_NAMES} cannot be updated`,
    trouble: 'A step could not be carried out',
  } satisfies Record<BlockingReason['code'], string>,
  task: {
    question: 'The agent needs a person',
    failures: 'It failed on every allowed attempt',
    reworks: 'The reviewer still asks for changes after the last allowed rework',
    merges: 'It was sent back from the merge queue too often',
    no_verdict: 'The reviewer gave no usable verdict',
    approval: 'No reviewer has approved these parts of its change, so a person must',
    waits: 'The agent asked to wait too often',
    condition: 'The command that the agent asked to wait for cannot be run',
    cancelled: 'Cancelled by a person',
    dependency: 'It depends on a cancelled task',
    takeover: 'A person has taken it over',
    replanned: 'Replaced by a new plan',
    graveyard: 'It is in the graveyard',
    sits_out: 'It could not be merged, and sits out a round',
    not_passed: 'Its last round failed',
    verdict: 'Its verdict',
    stalled: 'Two rounds in a row changed nothing',
    skipped: 'Skipped, because an earlier task did not pass',
  } satisfies Record<TaskReason['code'], string>,
  finding: {
    deleted_test: 'Deleted test in',
    skipped_test: 'Skipped test in',
    removed_assertion: 'Removed assertion in',
    changed_check: 'Changed check script or test setting in',
    ci_definition: 'Changed CI definition in',
    removed_filter: 'Removed encryption filter of',
  } satisfies Record<Finding['kind'], string>,
  omission: {
    tool_output: 'a dependency directory or a cache',
    external_link: 'a link that leaves the repository',
    oversized: "an oversized file that the task's files do not name",
    ignored: 'ignored by git',
    secret: 'it holds the value of a secret',
  } satisfies Record<Omission['reason'], string>,
  keptAt: (file: string) => `, kept at ${file}`,
  budget: {
    usd: 'The budget is spent',
    unpriced: 'The dollar budget cannot be enforced',
    tokens: 'The token budget is spent',
    time: 'The time budget is spent',
    job_hours: 'The job hours are spent',
  },
  paused: 'Paused',
  aborting: 'Aborting',
  aborted: 'The run was aborted',
  failed: 'The run failed',
  syncPending: `The work is over, and the run ends once ${FORGE_NAMES} is up to date`,
  withoutForge: `To end without ${FORGE_NAMES}, resume with --config and a file that says ${FORGE_OFF_SETTINGS.join(' or ')}.`,
  publishError: 'The result branch cannot be updated',
  polling: 'Waiting for a condition',
  baseMerge: 'base merge',
  unknown: 'unknown',
  blocked: (task: string) => `${task} is blocked. `,
  moreBlocked: (count: number) => `Blocked tasks not shown: ${count}`,
  behind: (task: string) => `It depends on ${task}, which is blocked`,
  waiting: (time: string) => `Waiting until ${time}`,
  outage: (provider: string, time: string) => `Waiting for ${provider} until ${time}`,
  formatRatio: (used: string, limit: string) => `${used} of ${limit}`,
  minutes: (count: number) => `${count} min`,
  unpriced: (knownCost: string, calls: number) =>
    `${knownCost} + ${calls} ${calls === 1 ? 'call' : 'calls'} of unknown cost`,
  noPrice: (role: string, model?: string) =>
    model
      ? `the ${role}'s model (${model}) has no known price. Add its dollars per million tokens, as \`${formatPriceSetting(model)}\`, or set \`budget.tokens\`.`
      : `the ${role} reports tokens but no model. Set \`roles.${role}.model\` and, if it has no list price, \`prices\`; or set \`budget.tokens\`.`,
  sentence: (text: string, note?: string) => (note ? `${text}: ${note}` : `${text}.`),
};

const zh: typeof en = {
  hold: {
    red_base: '基线上的准备命令或检查已经失败',
    measure: '无法完成测量',
    questions: '规划者有问题需要回答',
    sync: `工作已结束，但无法更新 ${FORGE_NAMES}`,
    plan_review: '计划未通过评审',
    no_plan: '规划者没有给出可用的计划',
    approval: '计划等待你的批准',
    rounds: '已达到轮次上限，结果仍有缺口',
    no_verdict: '评审没有给出可用的结论',
    agent: '智能体无法运行',
    trouble: '有一个步骤无法执行',
  },
  task: {
    question: '智能体需要人工协助',
    failures: '允许的尝试全部失败',
    reworks: '已达到返工上限，评审者仍要求修改',
    merges: '被合并队列退回的次数过多',
    no_verdict: '评审者没有给出可用的结论',
    approval: '变更中的以下内容未经评审者批准，需要人工批准',
    waits: '智能体请求等待的次数过多',
    condition: '智能体请求等待的命令无法执行',
    cancelled: '已被人工取消',
    dependency: '所依赖的任务已取消',
    takeover: '已由人工接手',
    replanned: '已被新计划取代',
    graveyard: '已进入墓地',
    sits_out: '未能合并，轮空一轮',
    not_passed: '最后一轮未通过',
    verdict: '结论',
    stalled: '连续两轮没有任何变更',
    skipped: '已跳过，因为之前的任务未通过',
  },
  budget: {
    usd: '预算已用完',
    unpriced: '无法执行美元预算',
    tokens: 'token 预算已用完',
    time: '时间预算已用完',
    job_hours: '作业时长预算已用完',
  },
  finding: {
    deleted_test: '删除了测试',
    skipped_test: '跳过了测试',
    removed_assertion: '移除了断言',
    changed_check: '修改了检查脚本或测试配置',
    ci_definition: '修改了 CI 定义',
    removed_filter: '移除了加密过滤器',
  },
  omission: {
    tool_output: '依赖目录或缓存',
    external_link: '指向仓库之外的链接',
    oversized: '任务的 files 未指明的超大文件',
    ignored: '被 git 忽略',
    secret: '含有密钥的值',
  },
  keptAt: (file) => `，保留在 ${file}`,
  paused: '已暂停',
  aborting: '正在中止',
  aborted: '运行已中止',
  failed: '运行失败',
  syncPending: `工作已结束，${FORGE_NAMES} 更新完成后运行即结束`,
  withoutForge: `若不等 ${FORGE_NAMES} 就结束，请用 resume --config 指定一个写有 ${FORGE_OFF_SETTINGS.join(' 或 ')} 的文件。`,
  publishError: '无法更新结果分支',
  polling: '正在等待条件满足',
  baseMerge: '基线合并',
  unknown: '未知',
  blocked: (task) => `${task} 已阻塞。`,
  moreBlocked: (count) => `另有 ${count} 个任务已阻塞`,
  behind: (task) => `所依赖的 ${task} 已阻塞`,
  waiting: (time) => `等待至 ${time}`,
  outage: (provider, time) => `等待 ${provider} 恢复，直至 ${time}`,
  formatRatio: (used, limit) => `${used} / ${limit}`,
  minutes: (count) => `${count} 分钟`,
  unpriced: (knownCost, calls) => `${knownCost}，另有 ${calls} 次调用费用未知`,
  noPrice: (role, model) =>
    model
      ? `${role} 的模型（${model}）没有已知价格。请添加每百万 token 的美元价格：\`${formatPriceSetting(model)}\`，或设置 \`budget.tokens\`。`
      : `${role} 报告了 token 数，但没有模型名。请设置 \`roles.${role}.model\`（没有内置价格时还需 \`prices\`），或设置 \`budget.tokens\`。`,
  sentence: (text, note) => (note ? `${text}：${note}` : `${text}。`),
};

export const STATUS_MESSAGES = { en, zh };
export type Language = keyof typeof STATUS_MESSAGES;
