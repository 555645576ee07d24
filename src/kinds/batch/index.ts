import { resolve } from 'node:path';
import type { RunKind } from '../../runtime/run-kind.ts';
import { batchModel } from './model/index.ts';
import { createBatchPolicy } from './model/spec.ts';
import { batchView } from './reports/view.ts';

export const batchKind: RunKind = {
  config: {
    label: 'a batch',
    unusedKeys: ['stack', 'limits.plan_reworks', 'limits.rounds'],
    getPolicy: ({ batch }) => ({ batch: batch && createBatchPolicy(batch) }),
    namesAllRoles: true,
    validateRevisionFile: ({ batch, id }, file) =>
      resolve(file) === batch?.file
        ? `${file} is the batch's own file. To read it again: codearmy batch ${id} --resume`
        : undefined,
  },
  model: batchModel,
  loadStart: () => import('./start/index.ts'),
  loadSteps: async () => (await import('./steps/index.ts')).batchSteps,
  loadReports: async () => (await import('./reports/index.ts')).batchReports,
  view: batchView,
  loadForge: async () => (await import('./forge.ts')).batchForgeView,
};
