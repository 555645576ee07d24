import * as z from 'zod';
import { createValidationError, parseYaml } from '../../config/yaml.ts';
import { computePlanRevision } from '../../kinds/campaign/config/remaining-plan.ts';
import { MAX_PLAN_MEGABYTES, parsePlan } from '../../kinds/campaign/model/parse-plan.ts';
import { createPlanContext } from '../../kinds/campaign/model/plan-context.ts';
import { AppError } from '../../lib/errors.ts';
import { writeJson } from '../../platform/fs/json-file.ts';
import { archivePlanPageEdit } from '../../store/plan-page.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

/** `revision` is that of the `getPlan` result that was edited. `name` is what validation errors call `text`. */
export const ReplacePlanInput = z.object({
  id: z.string(),
  text: z.string(),
  revision: z.string().optional(),
  name: z.string().default('plan'),
});

/**
 * Replaces the remaining plan with `text`, including its criteria, risks, glossary and notes. Throws
 * `invalid_input` with line numbers if it is invalid, and `precondition_failed` if `revision` is outdated.
 */
export async function replacePlan(
  context: CallerContext,
  input: z.input<typeof ReplacePlanInput>,
): Promise<ControlResult> {
  const { id, text, revision, name } = parseInput(ReplacePlanInput, input);
  const record = openRun(context.home, id);
  const { paths, state } = record;
  const request = { command: 'replan' as const, plan: `given-${Date.now()}` };
  assertAllowed(record, request);
  if (revision !== undefined && revision !== computePlanRevision(state)) {
    const message = `The plan has changed since this edit began. Edit the current one: codearmy plan ${paths.id} --edit`;
    throw new AppError(message, 'precondition_failed');
  }
  const source = { name, text, maxMegabytes: MAX_PLAN_MEGABYTES };
  const parsed = parsePlan(parseYaml(source), { author: 'user', ...createPlanContext(state, true) });
  if ('errors' in parsed) throw createValidationError(source, parsed.errors);
  await writeJson(paths.plan(request.plan), { ...parsed.plan, replacesCriteria: true });
  const archiveFile = archivePlanPageEdit(paths);
  if (archiveFile) context.onProgress?.(`Your edit of plan.md is kept as ${archiveFile}`);
  return deliverControl(context, record, request);
}
