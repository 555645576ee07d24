import type { Step } from '../../../engine/steps.ts';
import { pluralize } from '../../../lib/text.ts';

type SubjectByStepKind = Partial<Record<Step['kind'], string>>;

const en = {
  withDetail: (text: string, detail: string) => `${text}: ${detail}`,
  subjects: {
    plan_review: 'The plan',
    milestone: 'The phase',
    accept: 'The result',
    recheck: 'The result',
  } as SubjectByStepKind,
  control: (command: string, by: string, via: string) => `${command} by ${by} (${via})`,
  stepError: (step: string) => `${step} stopped with an error`,
  phaseFinished: (phase: string) => `Phase ${phase} finished`,
  unavailable: (provider: string, until: string) => `${provider} is unavailable until ${until}`,
  cannotRun: (agent?: string) => `${agent} cannot run`,
  hostUnavailable: (host: string) => `Host ${host} is unavailable`,
  planAdopted: 'Plan adopted',
  planSize: (tasks: number, phases: number) => `${pluralize(tasks, 'task')} in ${pluralize(phases, 'phase')}`,
  rework: (subject?: string) => `${subject} needs rework`,
  started: 'Started',
  more: (count: number, run: string) => `${count} more, in: codearmy logs ${run}`,
};
type LogMessageCatalog = typeof en;

const zh: LogMessageCatalog = {
  withDetail: (text, detail) => `${text}：${detail}`,
  subjects: { plan_review: '计划', milestone: '阶段', accept: '结果', recheck: '结果' },
  control: (command, by, via) => `${by} 通过 ${via} 执行了 ${command}`,
  stepError: (step) => `${step} 因错误而停止`,
  phaseFinished: (phase) => `阶段 ${phase} 已完成`,
  unavailable: (provider, until) => `${provider} 在 ${until} 之前不可用`,
  cannotRun: (agent) => `${agent} 无法运行`,
  hostUnavailable: (host) => `主机 ${host} 不可用`,
  planAdopted: '计划已采用',
  planSize: (tasks, phases) => `${phases} 个阶段，共 ${tasks} 个任务`,
  rework: (subject) => `${subject} 需要返工`,
  started: '已开始',
  more: (count, run) => `另有 ${count} 条，见：codearmy logs ${run}`,
};

/** Messages of the log entries that have a `topic`. The others are printed only in the terminal, in English. */
export const LOG_MESSAGES = { en, zh };
