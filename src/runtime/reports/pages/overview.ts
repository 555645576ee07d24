import { isRoleEnabled } from '../../../engine/selectors.ts';
import { computeRunStatus } from '../../../engine/status.ts';
import { formatInline, formatProse, formatSection, formatTable } from '../../../lib/markdown.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import { renderContentsTable, renderControlsSection, renderProseList, renderRunFields } from '../components.ts';
import { type ReportContext, renderPage, renderPageBody } from '../context.ts';

export function renderOverviewPage(context: ReportContext): string {
  const { record, state, spec, messages, language } = context;
  const { heading, label } = messages;
  const roles = Object.entries(state.policy.roles).map(([role, candidates]) => {
    const agents = candidates.map(({ name, model = '' }) => formatInline(`${name} ${model}`));
    return [role, isRoleEnabled(state, role) ? agents.join(' → ') : messages.off];
  });
  return renderPage(
    {
      id: spec.id,
      title: spec.title,
      kind: spec.kind,
      status: computeRunStatus(state),
      language,
      repos: spec.repos.map(({ name }) => name),
      created_at: formatIsoTime(state.createdAt),
    },
    formatInline(spec.title),
    formatSection(heading.goal, formatProse(spec.objective)),
    formatSection(heading.constraints, renderProseList(spec.constraints)),
    formatSection(heading.roles, formatTable([label.role, label.agent], roles)),
    renderControlsSection(context, record.history.controls),
  );
}

export function renderReadmePage(context: ReportContext): string {
  const { state, spec, messages } = context;
  const { contents } = messages;
  const entries: [file: string, about: string | false][] = [
    ['reports/final-report.md', state.ended !== undefined && contents.final],
    ['reports/live-report.md', contents.live],
    ['campaign.md', contents.campaign],
    ['plan.md', contents.plan],
    ['glossary.md', contents.glossary],
    ['phases/', state.phases.length > 0 && contents.phases],
    ...spec.repos.map(({ name }): [string, string] => [`repos/${name}.md`, contents.repo]),
    ['checkpoints/', contents.checkpoints],
    ['events.jsonl', contents.events],
  ];
  return renderPageBody(
    formatInline(spec.title),
    renderRunFields(context),
    formatSection(messages.heading.contents, renderContentsTable(context, entries), messages.generated),
  );
}
