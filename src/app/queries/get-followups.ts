import { listRequestedTasks } from '../../engine/reducers/feedback.ts';
import { computeTaskStatus } from '../../engine/status.ts';
import { readCommentReplies } from '../../runtime/prompts/feedback.ts';
import { findLastWorkReport } from '../../runtime/prompts/task.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun, RunInput } from './open-run.ts';

export const getFollowups = (context: CallerContext, input: RunInput) =>
  listFollowups(openRun(context.home, parseInput(RunInput, input).id));

/** The run's follow-ups, oldest first. A reply is only the executor's claim until `status` is `done`. */
export function listFollowups(record: RunRecord) {
  const tasks = listRequestedTasks(record.state).filter((task) => task.requestId && !task.reverts);
  return tasks.map((task) => {
    const { message = '', feedback } = record.findRequest(task) ?? {};
    const replies = readCommentReplies(record, task);
    return {
      task: task.id,
      requestId: task.requestId,
      repo: task.repo,
      message,
      status: computeTaskStatus(record.state, task, Date.now()),
      /** Null until it has landed, and if it changed no file. */
      commit: (task.next === 'done' && !task.landedNothing && task.commit) || null,
      summary: findLastWorkReport(record, task)?.work?.summary ?? null,
      /** `status` and `reply` are null for a comment that the executor has not replied to. */
      comments: (feedback?.comments ?? []).map((comment, index) => ({
        ...comment,
        status: replies.get(index + 1)?.status ?? null,
        reply: replies.get(index + 1)?.reply ?? null,
      })),
    };
  });
}
