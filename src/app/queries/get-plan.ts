import { stringify } from 'yaml';
import * as z from 'zod';
import { computePlanRevision, getRemainingPlan, toPlanDocument } from '../../kinds/campaign/config/remaining-plan.ts';
import { InputError } from '../../lib/errors.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from './open-run.ts';

/** With `forEditing`, a run that would refuse the edited plan is refused now. */
export const GetPlanInput = z.object({ id: z.string(), forEditing: z.boolean().optional() });

export interface PlanResult {
  id: string;
  /** YAML that `replacePlan` and `replan --plan` read. */
  text: string;
  /** For `replacePlan`, which refuses an edit of an outdated plan. */
  revision: string;
}

/** The plan of the run's unfinished work. */
export async function getPlan({ home }: CallerContext, input: z.input<typeof GetPlanInput>): Promise<PlanResult> {
  const { id, forEditing } = parseInput(GetPlanInput, input);
  const record = openRun(home, id);
  const { model, spec, state } = record;
  if (!model.controls.replan)
    throw new InputError(`A ${model.name} run has no plan. See its tasks: codearmy status ${spec.id}`, 'invalid_state');
  if (forEditing) assertAllowed(record, { command: 'replan' });
  const document = toPlanDocument(getRemainingPlan(record), spec.repos.length);
  const text = stringify(document, { lineWidth: 0, aliasDuplicateObjects: false });
  return { id: spec.id, text, revision: computePlanRevision(state) };
}
