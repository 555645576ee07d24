import type { RunKind } from '../../runtime/run-kind.ts';
import { campaignModel } from './model/index.ts';

export const campaignKind: RunKind = {
  config: {
    label: 'a campaign',
    unusedKeys: [],
    optionalRoles: ['planner', 'plan_reviewer', 'architect'],
    customRoleParent: 'executor',
    hasTaskRoles: true,
  },
  model: campaignModel,
  loadStart: () => import('./start/index.ts'),
  loadSteps: async () => (await import('./steps/index.ts')).campaignSteps,
  loadReports: async () => ({
    listReportGroups: (await import('../../runtime/reports/catalog.ts')).listDefaultReportGroups,
  }),
};
