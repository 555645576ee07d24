import { PlanReview, Review } from '../../../engine/replies.ts';
import type { KindSteps, StepHandler } from '../../../runtime/steps/context.ts';
import { runReview } from '../../../runtime/steps/review.ts';
import { buildGatePrompt } from '../prompts/gate.ts';
import { buildPlanReviewerPrompt } from '../prompts/plan-reviewer.ts';
import { runAdoptStep, runPlanStep } from './plan.ts';

const runPlanReviewStep: StepHandler = (context) =>
  runReview(context, () => buildPlanReviewerPrompt(context.record, context.step), PlanReview);

const runGateReviewStep: StepHandler = (context) =>
  runReview(context, () => buildGatePrompt(context.record, context.step), Review);

export const campaignSteps: KindSteps = {
  handlers: {
    plan: runPlanStep,
    plan_review: runPlanReviewStep,
    adopt: runAdoptStep,
    milestone: runGateReviewStep,
    accept: runGateReviewStep,
  },
  stepsWithoutSetup: ['plan', 'plan_review'],
  coordinatorRoles: ['planner', 'plan_reviewer', 'architect', 'acceptor'],
};
