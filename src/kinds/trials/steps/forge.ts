import { findForge } from '../../../engine/forges.ts';
import { mergeOnForge } from '../../../integrations/forge/merge.ts';
import type { StepHandler } from '../../../runtime/steps/context.ts';
import { watchSyncAttempts } from '../../../store/forge/pending.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { findTrial } from '../model/state.ts';

const RESULTS = { merged: 'done', wait: 'waiting', refused: 'blocked' } as const;
const ABORT_SYNC_TIMEOUT_MS = 5000;

/** Merges only if the merge request's head is the measured commit. */
export const runMergeRequestStep: StepHandler = async ({ record, step }) => {
  const { id = '', measured } = findTrial(record.state, step.subject) ?? {};
  const mergeResult = await mergeOnForge(record, id, measured?.commit ?? '');
  return {
    outcome: { result: RESULTS[mergeResult.result], note: 'note' in mergeResult ? mergeResult.note : undefined },
  };
};

/** The experiment log links to the forge, so this waits through an outage. During an abort the wait times out. */
export async function waitForForgeSync(record: RunRecord): Promise<void> {
  const deadline = Date.now() + ABORT_SYNC_TIMEOUT_MS;
  const shouldStop = () =>
    !findForge(record.spec.config) || (record.state.aborting !== undefined && Date.now() > deadline);
  if (shouldStop()) return;
  for await (const { problem } of watchSyncAttempts(record, shouldStop)) if (!problem || problem.isPermanent) return;
}
