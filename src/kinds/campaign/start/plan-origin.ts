import type { Plan, PlanTask } from '../../../engine/plan.ts';
import { listDependencyLevels } from '../../../lib/graph.ts';
import { formatTruncatedList, pluralize } from '../../../lib/text.ts';
import type { Field } from '../../../runtime/reports/views.ts';
import type { PlanOrigin } from '../config/plans/unvalidated-plan.ts';

const MAX_LISTED_COUNT = 12;

/** Names the format that `plan` was read from, and shows its order, such as `T1 → {T2, T3} → T4`. */
export function describePlanOrigin({ format, orderRule, notices }: PlanOrigin, plan: Plan): Field[] {
  const levels = plan.phases.flatMap(({ tasks }) => listDependencyLevels(tasks, (task) => task.depends_on));
  const formatRemainder = (count: number) => `… ${count} more`;
  const formatLevel = (tasks: PlanTask[]) => {
    const text = formatTruncatedList(tasks, MAX_LISTED_COUNT, ({ id }) => id, formatRemainder).join(', ');
    return tasks.length > 1 ? `{${text}}` : text;
  };
  return [
    ['Tasks', `${pluralize(levels.flat().length, 'open task')}, read as ${format}`, ...notices],
    ['Order', orderRule, formatTruncatedList(levels, MAX_LISTED_COUNT, formatLevel, formatRemainder).join(' → ')],
  ];
}
