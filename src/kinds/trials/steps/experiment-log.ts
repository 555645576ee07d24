import { assembleCommitMessage } from '../../../engine/commit-message.ts';
import { findForge } from '../../../engine/forges.ts';
import { getRepo } from '../../../engine/selectors.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import { getCommitRules } from '../../../platform/git/commit-style.ts';
import { commitGeneratedFiles } from '../../../platform/git/generated-files.ts';
import type { StepContext, StepHandler } from '../../../runtime/steps/context.ts';
import {
  type ExperimentLog,
  getBranchRepository,
  readExperimentLog,
  renderExperimentFiles,
} from '../config/experiment-log.ts';
import { buildExperimentLog } from '../reports/experiment-log.ts';
import { publishTrialBranches } from './branches.ts';
import { waitForForgeSync } from './forge.ts';

/** Publishes each trial's branch, and commits the experiment log to the result. */
export const runRecordStep: StepHandler = async (context) => {
  const { record, tip } = context;
  const clone = context.getClone();
  await waitForForgeSync(record);
  // The forge already has the branches, except those that it deleted on merge.
  const errors = clone.repo.isUrl && findForge(record.spec.config) ? [] : await publishTrialBranches(context);
  const files = await renderExperimentFiles(
    clone,
    tip,
    await readPreviousExperiments(context),
    buildExperimentLog(record),
  );
  const { id: run, config } = record.spec;
  const message = assembleCommitMessage(
    { subject: `Record the trials of ${run}`, body: '' },
    { run, style: (await getCommitRules(clone)).style, template: config.commit?.template },
  );
  const commit = await commitGeneratedFiles(clone, { tip, files, message, at: context.startedAt });
  const note = errors.map(({ errorMessage }) => errorMessage).join(' ') || undefined;
  const trials = note ? { ungiven: errors.map(({ id }) => id) } : undefined;
  return { outcome: { result: 'done', commit, note, trials } };
};

/** Reads the experiment log, excluding this run's entries. */
export async function readPreviousExperiments(context: StepContext): Promise<ExperimentLog> {
  const { state, spec } = context.record;
  const { entries, pitfalls } = await readExperimentLog(
    getBranchRepository(context.getClone()),
    getRepo(state, context.step.repo).base,
  );
  const startTime = formatIsoTime(state.createdAt);
  return { entries: entries.filter(({ run, started }) => run !== spec.id || started !== startTime), pitfalls };
}
