import { basename } from 'node:path';
import type { Plan } from '../../engine/plan.ts';
import type { AgentSpec, Budget, RepoSpec, RunSpec } from '../../engine/spec.ts';
import { getKind } from '../../kinds/index.ts';
import { abbreviateCommit, formatUsd, pluralize, shortenRef, toSingleLine, truncateText } from '../../lib/text.ts';
import { formatOmittedChecks } from '../../runtime/reports/omitted-checks.ts';
import {
  alignColumns,
  formatDuration,
  formatField,
  formatHangingIndent,
  getDisplayWidth,
  padToWidth,
} from './layout.ts';
import { wrapLine } from './wrap.ts';

/** The width left beside a label in 80 columns. */
const VALUE_WIDTH = 68;

/** The run's settings, including each role's billing. */
export function formatRunHeader(spec: RunSpec, getBilling: (agent: AgentSpec) => string): string[] {
  const { id, title, repos, config, notes } = spec;
  const { view } = getKind(spec);
  const formatPerRepo = (describe: (repo: RepoSpec) => string) =>
    repos.map((repo) => describe(repo) && `${repos.length > 1 ? `${repo.name}: ` : ''}${describe(repo)}`);
  const formatBase = ({ baseRef, baseCommit }: RepoSpec) =>
    baseRef ? `${shortenRef(baseRef)} at ${abbreviateCommit(baseCommit)}` : abbreviateCommit(baseCommit);
  return [
    `codearmy ${id} · ${toSingleLine(title)}`,
    ...(view?.getStartFields(spec) ?? []).flatMap((entry) => formatField(...entry)),
    ...formatField('Roles', ...formatRoles(spec, getBilling)),
    ...formatField('Setup', ...formatPerRepo(({ setup }) => setup.join(' · '))),
    ...formatField(
      'Checks',
      ...formatPerRepo(
        ({ verify }) =>
          verify.join(' · ') || (view?.hasOwnChecks?.(spec) ? '' : 'none, so the result will be unverified'),
      ),
    ),
    ...formatField('Left out', ...formatOmittedChecks(spec, 'en')),
    ...formatField('Remember', ...(spec.instructions ?? []).map(({ file }) => file)),
    ...formatField('Sandbox', config.sandbox ? 'on' : 'off: agents and checks can write wherever you can'),
    ...formatField('Budget', `${formatBudget(config.budget)} · ${pluralize(config.parallel, 'task')} at a time`),
    ...formatField('Branch', ...formatPerRepo((repo) => `${repo.branch}, from ${formatBase(repo)}`)),
    ...notes.flatMap((note) => formatField('Note', note)),
  ];
}

/** Includes each task's `verify` commands, since approving a plan approves running them. */
export function formatPlanLines({ phases, acceptance, risks }: Plan): string[] {
  const tasks = phases.flatMap((phase) => phase.tasks);
  const hasMultipleRepos = new Set(tasks.map(({ repo }) => repo)).size > 1;
  const idWidth = tasks.reduce((maxWidth, { id }) => Math.max(maxWidth, getDisplayWidth(id)), 0);
  const formatTask = ({ id, title, repo, kind, depends_on, verify, role }: (typeof tasks)[number]) => {
    const dependencies = depends_on.length > 0 && `after ${depends_on.join(', ')}`;
    const notes = [hasMultipleRepos && `in ${repo}`, kind === 'research' && kind, role && `role ${role}`, dependencies]
      .filter(Boolean)
      .join('; ');
    const text = [`${toSingleLine(title)}${notes && ` (${notes})`}`, ...verify.map((command) => `$ ${command}`)];
    return formatHangingIndent(`    ${padToWidth(id, idWidth)}  `, text.join('\n'));
  };
  return [
    `Plan: ${pluralize(tasks.length, 'task')} in ${pluralize(phases.length, 'phase')}`,
    ...phases.flatMap(({ id, title, tasks }) => [
      title === id ? `  ${id}` : `  ${id}  ${toSingleLine(title)}`,
      ...tasks.flatMap(formatTask),
    ]),
    ...formatField('Done when', ...acceptance),
    ...formatField('Risks', ...risks),
  ];
}

/** Roles that share an agent share a line. */
function formatRoles({ config }: RunSpec, getBilling: (agent: AgentSpec) => string): string[] {
  const describe = (agent: AgentSpec) =>
    `${[agent.agent, formatProgram(agent), agent.model].filter(Boolean).join(' ')} (${getBilling(agent)})`;
  const byAgent = new Map<string, string[]>();
  for (const [role, candidates] of Object.entries(config.roles)) {
    const agents = candidates.map(describe).join(', else ') || 'turned off';
    byAgent.set(agents, [...(byAgent.get(agents) ?? []), role]);
  }
  const rows = [...byAgent].map(([agents, roles]) => [roles.join(', '), agents]);
  const lines = alignColumns(rows).map((row) => row.join('  '));
  return lines.every(({ length }) => length <= VALUE_WIDTH)
    ? lines
    : rows.flatMap(([roles, agents]) => [wrapLine(`${roles}:`, VALUE_WIDTH, 0), `  ${agents}`]);
}

/** Includes the first argument, since `node` or `python` alone identifies nothing. */
const formatProgram = ({ command = [] }: AgentSpec): string =>
  truncateText(
    toSingleLine(
      command
        .slice(0, 2)
        .map((argument) => basename(argument))
        .join(' '),
    ),
    40,
  );

function formatBudget({ usd, tokens, ms }: Budget): string {
  const limits = [usd !== undefined && formatUsd(usd), tokens && pluralize(tokens, 'token'), ms && formatDuration(ms)];
  return limits.filter(Boolean).join(', ') || 'no limit';
}
