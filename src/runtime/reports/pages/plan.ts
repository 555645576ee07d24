import { mergePlanCriteria, type Plan, type PlanTask } from '../../../engine/plan.ts';
import { getTask } from '../../../engine/selectors.ts';
import type { Phase } from '../../../engine/state.ts';
import {
  formatBulletList,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatSection,
  formatTable,
  joinBlocks,
} from '../../../lib/markdown.ts';
import { renderCommandBlock, renderFieldList, renderProseList, renderReviewLinks } from '../components.ts';
import { type ReportContext, renderPage, renderPageBody } from '../context.ts';
import { formatPageLink, getTaskDirectory } from '../layout.ts';
import { renderTaskGraph } from '../mermaid.ts';

/** Renders a pending proposal in full, since its tasks have no pages yet, and otherwise the adopted plan. */
export function renderPlanPage(context: ReportContext): string {
  const { record, state, messages } = context;
  const { heading } = messages;
  const proposal = state.planning?.proposal;
  const { phases, acceptance, risks, design_notes = [] } = getDisplayedPlan(context);
  if (phases.length === 0) return renderPage({ status: 'none' }, messages.title.plan, messages.noPlan);
  return renderPage(
    { status: proposal ? 'proposed' : 'adopted' },
    messages.title.plan,
    proposal && `> ${messages.proposal}`,
    formatSection(heading.acceptance, renderProseList(acceptance)),
    formatSection(heading.graph, renderTaskGraph(phases, messages)),
    ...phases.map((phase) =>
      formatSection(
        formatInline(`${phase.id} ${phase.title}`),
        phase.goal !== phase.title && formatProse(phase.goal),
        ...(proposal
          ? phase.tasks.map((task) => renderProposedTask(context, task))
          : [renderAdoptedTasks(context, phase)]),
      ),
    ),
    formatSection(heading.designNotes, renderProseList(design_notes)),
    formatSection(heading.risks, renderProseList(risks)),
    formatSection(
      heading.reviews,
      formatBulletList(renderReviewLinks(context, record.history.runSteps, 'plan_review', '')),
    ),
  );
}

export function renderGlossaryPage(context: ReportContext): string {
  const { title, label, none } = context.messages;
  const rows = getDisplayedPlan(context).glossary.map(({ term, definition }) => [
    formatInline(term),
    formatInline(definition),
  ]);
  return renderPageBody(title.glossary, formatTable([label.term, label.meaning], rows) || none);
}

/** A round of trials has no stored plan. */
export const getPhaseGoal = ({ record }: ReportContext, { id, plan }: Phase): string =>
  (plan && record.readPlan(plan).phases.find((phase) => phase.id === id)?.goal) || '';

export const listAdoptedRisks = ({ record }: ReportContext): string[] =>
  mergePlanCriteria(record.readAdoptedPlans()).risks;

function getDisplayedPlan(context: ReportContext): Plan {
  const { record, state } = context;
  if (state.planning?.proposal) return record.readPlan(state.planning.proposal);
  return {
    ...mergePlanCriteria(record.readAdoptedPlans()),
    phases: state.phases.map((phase) => ({
      ...phase,
      goal: getPhaseGoal(context, phase),
      tasks: phase.tasks
        .map((id) => getTask(state, id))
        .flatMap((task) => (task.plan ? { ...record.getPlanTask(task), depends_on: task.needs } : [])),
    })),
  };
}

function renderAdoptedTasks({ state, messages: { label } }: ReportContext, phase: Plan['phases'][number]): string {
  const rows = phase.tasks.map(({ id, title, depends_on }) => [
    formatPageLink(formatInline(id), '', `${getTaskDirectory(getTask(state, id))}/task.md`),
    formatInline(title),
    formatInline(depends_on.join(', ')),
  ]);
  return formatTable([label.task, label.title, label.dependsOn], rows);
}

function renderProposedTask(context: ReportContext, task: PlanTask): string {
  const { label, heading } = context.messages;
  const startOnNewLine = (lines: string) => lines && `\n${lines}`;
  return joinBlocks(
    `### ${formatInline(`${task.id} ${task.title}`)}`,
    formatProse(task.goal),
    renderFieldList(context, [
      [label.repo, context.spec.repos.length > 1 && formatInline(task.repo)],
      [label.role, formatInline(task.role ?? '')],
      [label.dependsOn, formatInline(task.depends_on.join(', '))],
      [heading.files, task.files.map(formatCodeSpan).join(', ')],
      [heading.artifacts, task.artifacts.map(formatCodeSpan).join(', ')],
      [heading.acceptance, startOnNewLine(renderProseList(task.acceptance))],
      [heading.checks, startOnNewLine(renderCommandBlock(task.verify))],
    ]),
  );
}
