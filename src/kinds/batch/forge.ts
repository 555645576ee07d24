import { getForgeProjectRepo } from '../../config/forge.ts';
import type { ForgeView } from '../../runtime/forge-view.ts';
import { getBatchSpec } from './files.ts';

export const batchForgeView: ForgeView = {
  findBranchAction(record) {
    const { push } = getBatchSpec(record);
    return push ? { action: 'push', branch: push.branch ?? getForgeProjectRepo(record.spec).branch } : undefined;
  },
};
