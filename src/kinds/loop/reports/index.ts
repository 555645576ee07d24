import { existsSync } from 'node:fs';
import { formatTaskStatusReason } from '../../../engine/explain.ts';
import { findTask } from '../../../engine/selectors.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import { listDefaultReportGroups, type ReportGroup } from '../../../runtime/reports/catalog.ts';
import type { ReportContext } from '../../../runtime/reports/context.ts';
import type { KindReports } from '../../../runtime/run-kind.ts';
import { getTaskDirectoryPaths, readTaskJson } from '../config/task-directory.ts';
import { getTodoBranch } from '../model/plan.ts';
import type { Todo } from '../model/spec.ts';
import { findTaskProgress } from '../model/state.ts';
import { renderRoundLogs } from './logs.ts';
import { renderFeedbackPage, renderJournalPage, renderPrdPage } from './pages.ts';
import { listLoopPanels } from './panels.ts';
import { createProgressReport, getProgressPath, getTodoResult, type TodoResult } from './progress.ts';

export const loopReports: KindReports = { listReportGroups: listLoopReportGroups, listPanels: listLoopPanels };

/** Lists the task directories and the progress file, then the default pages. */
function* listLoopReportGroups(context: ReportContext): Generator<ReportGroup> {
  const { state, spec, now } = context;
  const { todos = [], todosFile } = spec.loop ?? {};
  const results = todos.map((todo) => getTodoResult(state, todo));
  for (const [index, todo] of todos.entries()) yield* listTaskReportGroups(context, todo, results[index] as TodoResult);
  if (todosFile) {
    yield {
      name: 'progress',
      cacheKey: JSON.stringify(results),
      render: () => ({ [getProgressPath(todosFile)]: formatJson(createProgressReport(results, now)) }),
    };
  }
  yield* listDefaultReportGroups(context);
}

/** `status.json` is written last, so that a final state in it implies that the other files exist. */
function* listTaskReportGroups(context: ReportContext, todo: Todo, result: TodoResult): Generator<ReportGroup> {
  const { record, state, spec, language, now } = context;
  const { name, type, requirement, dir } = todo;
  const files = getTaskDirectoryPaths(dir);
  const { rounds = [], lastRound = todo.rounds } = findTaskProgress(state, name) ?? {};

  for (const [index, round] of rounds.entries()) {
    if (!round.implement) continue;
    const render = async () => {
      const logs = await renderRoundLogs(
        record,
        name,
        round,
        rounds.slice(0, index).findLast((previousRound) => previousRound.implement),
      );
      const logFiles = {
        [files.log(round.number, 'implement')]: logs.implement,
        [files.log(round.number, 'check')]: logs.check,
      };
      if (!round.isFinished || existsSync(files.journal(round.number))) return logFiles;
      // Written only once, because the user may edit the feedback before resuming the loop.
      const journal = renderJournalPage(context, name, round);
      return {
        ...logFiles,
        [files.feedback]: renderFeedbackPage(context, round),
        [files.journal(round.number)]: journal,
      };
    };
    yield {
      name: `${dir} round ${round.number}`,
      cacheKey: `${round.verify} ${round.check} ${round.isFinished}`,
      render,
    };
  }
  const last = rounds.findLast((round) => round.isFinished);
  const task = findTask(state, name);
  const status = {
    state: result.state,
    round: result.round,
    rounds: lastRound,
    run: spec.id,
    branch: getTodoBranch(name),
    failed_at: (result.state === 'failed' && last?.failedAt?.replace(/^`(.*)`$/s, '$1')) || null,
    reason: task ? formatTaskStatusReason(state, task, language, now) : null,
  };
  const metadata = { name, type, requirement, todo_id: result.todo_id, run: spec.id, branch: status.branch };
  const cacheKey = JSON.stringify([status, spec.loop?.plan]);
  // The user may have made these two files invalid, so they are a separate group from the status.
  const render = () => ({
    ...(!existsSync(files.prd) && { [files.prd]: renderPrdPage(todo) }),
    [files.task]: formatJson({ ...readTaskJson(dir), ...metadata }),
  });
  yield { name: files.task, cacheKey, render };
  yield {
    name: files.status,
    cacheKey,
    render: () => ({ [files.status]: formatJson({ ...status, updated_at: formatIsoTime(now) }) }),
  };
}

const formatJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
