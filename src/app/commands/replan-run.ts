import * as z from 'zod';
import { readPlanFile } from '../../kinds/campaign/config/plan-file.ts';
import { createPlanContext } from '../../kinds/campaign/model/plan-context.ts';
import { InputError } from '../../lib/errors.ts';
import { resolveCallerPath } from '../../platform/fs/caller-path.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { findRecordedResult, RequestId } from './request-id.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

export const ReplanRunInput = z.object({
  id: z.string(),
  message: z.string(),
  plan: z.string().optional(),
  requestId: RequestId,
});

/** `plan` is a file to use for the rest of the run, in place of the planner. */
export async function replanRun(context: CallerContext, input: z.input<typeof ReplanRunInput>): Promise<ControlResult> {
  const { id, message, plan, requestId } = parseInput(ReplanRunInput, input);
  if (!message.trim()) throw new InputError('Say why the plan must change.');
  const record = openRun(context.home, id);
  const request = { command: 'replan' as const, message, plan: plan && `given-${Date.now()}` };
  const recordedResult = findRecordedResult(record, requestId, request);
  if (recordedResult) return recordedResult;
  assertAllowed(record, request);
  if (plan && request.plan) {
    await writeJson(
      record.paths.plan(request.plan),
      readPlanFile(resolveCallerPath(context, plan), { author: 'user', ...createPlanContext(record.state, true) }),
    );
  }
  return deliverControl(context, record, request, requestId);
}
