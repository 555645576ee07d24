import type { RunKind } from '../../runtime/run-kind.ts';
import { trialsSection } from './config/settings.ts';
import { trialsModel } from './model/index.ts';
import { trialsView } from './reports/view.ts';

export const trialsKind: RunKind = {
  config: {
    label: 'trials',
    unusedKeys: ['stack', 'limits.rounds'],
    section: trialsSection,
    getPolicy: ({ trials }) => ({ trials: trials?.policy }),
    customRoleParent: 'reviewer',
  },
  model: trialsModel,
  loadStart: () => import('./start/index.ts'),
  loadSteps: async () => (await import('./steps/index.ts')).trialsSteps,
  loadReports: async () => (await import('./reports/index.ts')).trialsReports,
  view: trialsView,
  loadForge: async () => (await import('./forge.ts')).trialsForgeView,
  assertAcceptable: async (...args) => (await import('./start/accept.ts')).assertTrialBranchUnchanged(...args),
  listPublishedTaskIds: async (...args) => (await import('./start/published-trials.ts')).listPublishedTrialIds(...args),
};
