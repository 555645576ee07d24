import { getSummaryJson, listRuns, type RunSummary } from '../../app/queries/list-runs.ts';
import { formatCost, formatTaskLabel } from '../../engine/explain.ts';
import { getErrorCode } from '../../lib/errors.ts';
import { toSingleLine } from '../../lib/text.ts';
import { createCliContext } from '../context.ts';
import { createColorizer, STYLE_BY_STATUS } from '../view/colors.ts';
import { alignColumns, formatDuration, getDisplayWidth, printJson } from '../view/layout.ts';
import { printProgress, printResult } from '../view/wrap.ts';

export async function runListCommand({ json }: { json?: boolean }): Promise<void> {
  const localRuns = await listRuns(createCliContext());
  const runs = localRuns.length > 0 ? localRuns : await listRemoteRuns();
  if (json) printJson(runs.map(getSummaryJson), 2);
  else if (runs.length === 0) printProgress('There are no runs yet. Start one with: codearmy run "your goal"');
  else printResult(formatRunTable(runs).join('\n'));
}

async function listRemoteRuns(): Promise<RunSummary[]> {
  const { callService } = await import('../../app/service-control/ipc-client.ts');
  const request = { type: 'relay', operation: { name: 'listRuns', input: {} } } as const;
  return callService<RunSummary[]>(createCliContext(), request).catch((error) =>
    getErrorCode(error) === 'run_not_found' ? [] : Promise.reject(error),
  );
}

/** If the terminal is too narrow for the columns, each run takes two lines. */
function formatRunTable(runs: RunSummary[]): string[] {
  const colorize = createColorizer(process.stdout);
  const now = Date.now();
  const [header = [], ...rows] = alignColumns([
    ['ID', 'STATE', 'NEEDS', 'REPO', 'DONE', 'COST', 'UPDATED', 'TITLE'],
    ...runs.map(({ id, state, tasks_done, tasks_total, spend, updatedAt, title, reason, repos, needs, landed }) => [
      toSingleLine(id),
      landed ? `${state}, landed` : state,
      landed === false ? 'land' : formatNeeds(needs),
      toSingleLine(repos.map(({ name }) => name).join(',')) || '-',
      tasks_total ? `${tasks_done}/${tasks_total}` : '-',
      spend ? formatCost(spend).replace(/ \+ .*/, ' + unknown') : '-',
      `${formatDuration(now - updatedAt)} ago`,
      toSingleLine(title ?? reason ?? ''),
    ]),
  ]);
  const isNarrow = getDisplayWidth(header.join('  ')) > (process.stdout.columns || Infinity);
  const lines = runs.flatMap(({ state }, index) => {
    const [id, name = '', needs = '', ...rest] = (rows[index] ?? []).map((cell) => (isNarrow ? cell.trimEnd() : cell));
    const needsCell = needs.trim() === '-' ? needs : colorize('yellow', isNarrow ? `needs ${needs}` : needs);
    const stateCell = colorize(state === 'damaged' ? 'red' : STYLE_BY_STATUS[state], name);
    const cells = [stateCell, ...(isNarrow && needs === '-' ? [] : [needsCell]), ...rest];
    return isNarrow ? [`${id} · ${cells.pop()}`, `  ${cells.join(' · ')}`] : [id, ...cells].join('  ');
  });
  return isNarrow ? lines : [colorize('dim', header.join('  ')), ...lines];
}

const ACTION_BY_NEED = {
  question: 'answer',
  approval: 'approval',
  blocked: 'help',
  budget: 'budget',
  paused: 'resume',
};

/** Such as "answer (T2) +1". */
function formatNeeds([first, ...others]: RunSummary['needs']): string {
  if (!first) return '-';
  const task = first.task && `(${formatTaskLabel(first.task)})`;
  return [ACTION_BY_NEED[first.type], task, others.length > 0 && `+${others.length}`].filter(Boolean).join(' ');
}
