import * as z from 'zod';

export const PlanTask = z.object({
  id: z.string(),
  title: z.string(),
  goal: z.string(),
  acceptance: z.array(z.string()),
  files: z.array(z.string()),
  artifacts: z.array(z.string()),
  depends_on: z.array(z.string()),
  verify: z.array(z.string()),
  /** The tasks whose `verify` no longer applies once this one has landed. */
  supersedes: z.array(z.string()).optional(),
  repo: z.string(),
  kind: z.enum(['code', 'research']),
  /** The key under `roles` whose agent and model work on the task. */
  role: z.string().optional(),
  estimate_minutes: z.number().optional(),
});
export type PlanTask = z.infer<typeof PlanTask>;

/** A stored plan: validated, with all defaults applied. */
export const Plan = z.object({
  /** The acceptance criteria of the whole objective. */
  acceptance: z.array(z.string()),
  risks: z.array(z.string()),
  glossary: z.array(z.object({ term: z.string(), definition: z.string() })),
  /** What the planner learned about the repository, for every later agent. */
  design_notes: z.array(z.string()).optional(),
  /** The four lists above replace those of earlier plans, instead of adding to them. */
  replacesCriteria: z.boolean().optional(),
  /** The notes and specification files of a file given to `replan`. They replace those of earlier plans. */
  brief: z.string().optional(),
  phases: z.array(z.object({ id: z.string(), title: z.string(), goal: z.string(), tasks: z.array(PlanTask) })),
});
export type Plan = z.infer<typeof Plan>;

/** The acceptance criteria, risks, glossary and design notes that hold after `plans`, oldest first. */
export function mergePlanCriteria(plans: Plan[]): Pick<Plan, 'acceptance' | 'risks' | 'glossary' | 'design_notes'> {
  const currentPlans = plans.slice(
    Math.max(
      0,
      plans.findLastIndex((plan) => plan.replacesCriteria),
    ),
  );
  const designNotes = [...new Set(currentPlans.flatMap((plan) => plan.design_notes ?? []))];
  return {
    acceptance: [...new Set(currentPlans.flatMap((plan) => plan.acceptance))],
    risks: [...new Set(currentPlans.flatMap((plan) => plan.risks))],
    glossary: [...new Map(currentPlans.flatMap((plan) => plan.glossary).map((entry) => [entry.term, entry])).values()],
    design_notes: designNotes.length > 0 ? designNotes : undefined,
  };
}
