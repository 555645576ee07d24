import type { SchemaExtensions } from '../../../engine/extensions.ts';

export const campaignSchemas = {
  stepKinds: {
    plan: { activity: 'planCampaign', label: 'plan' },
    plan_review: { activity: 'reviewPlan', label: 'plan review' },
    adopt: { activity: 'loadPlan', label: 'plan loading' },
    milestone: { activity: 'reviewMilestone', label: 'milestone review' },
    accept: { activity: 'reviewResult', label: 'acceptance review' },
  },
} as const satisfies SchemaExtensions;

declare module '../../../engine/extensions.ts' {
  interface KindSchemas {
    campaign: typeof campaignSchemas;
  }
}
