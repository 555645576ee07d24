import type { RunKind } from '../../runtime/run-kind.ts';
import { loopModel } from './model/index.ts';
import { createLoopPolicy } from './model/plan.ts';
import { loopView } from './reports/view.ts';

export const loopKind: RunKind = {
  config: {
    label: 'a loop',
    unusedKeys: ['parallel', 'stack', 'limits.reworks', 'limits.plan_reworks', 'limits.rounds'],
    getPolicy: ({ loop }) => ({ loop: loop && createLoopPolicy(loop) }),
  },
  model: loopModel,
  loadStart: () => import('./start/index.ts'),
  loadSteps: async () => (await import('./steps/index.ts')).loopSteps,
  loadReports: async () => (await import('./reports/index.ts')).loopReports,
  hasPolledReports: true,
  view: loopView,
};
