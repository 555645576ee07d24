import { truncateText } from '../../../lib/text.ts';
import { runGit } from '../../../platform/git/git.ts';
import type { StepHandler } from '../../../runtime/steps/context.ts';
import { createFailureReport } from '../../../runtime/steps/reply.ts';
import { callReadOnlyAgent } from '../../../runtime/steps/review.ts';
import { getBranchRepository } from '../config/experiment-log.ts';
import { createUniqueSlug, findRepeatedPitfall, normalizeForComparison } from '../model/pitfalls.ts';
import { HypothesesReply } from '../model/replies.ts';
import { type FlaggedHypothesis, MAX_TEXT_LENGTH, type TrialsOutcomeFields } from '../model/schemas.ts';
import { getTrialsState, listOpenTrials, listWinners } from '../model/state.ts';
import { getHypothesisTitle } from '../model/trial.ts';
import { buildHypothesesPrompt } from '../prompts/planner.ts';
import { buildExperimentLog } from '../reports/experiment-log.ts';
import { getTrialBranch, readForgeLinks } from '../reports/selectors.ts';
import { readPreviousExperiments } from './experiment-log.ts';

export const proposeHypotheses: StepHandler = async (context) => {
  const { record, step, secrets } = context;
  const parsed = await callReadOnlyAgent(context, HypothesesReply, async () =>
    buildHypothesesPrompt(record, step, await readPreviousExperiments(context)),
  );
  if ('errorMessage' in parsed) return createFailureReport(parsed.errorMessage);
  const proposed = secrets.redactAll(parsed.reply.hypotheses).slice(0, record.state.policy.parallel);
  return { outcome: { result: 'done', trials: { proposed } } };
};

/** Compares each pending hypothesis, from any source, with the pitfalls before it is implemented. */
export const filterHypotheses: StepHandler = async (context) => {
  const { record } = context;
  const { state } = record;
  const previousLog = await readPreviousExperiments(context);
  const repository = getBranchRepository(context.getClone());
  const pitfalls = [...previousLog.pitfalls, ...buildExperimentLog(record).pitfalls];
  const args = ['for-each-ref', '--format=%(refname)', 'refs/heads/opt/', 'refs/remotes/*/opt/*'];
  const refs = (await runGit(repository.dir, args, repository)).split('\n');
  const branches = [...refs, ...previousLog.entries.map(({ branch }) => String(branch))];
  const { issue } = readForgeLinks(record);
  const { pendingHypotheses, trials, goal } = getTrialsState(state);
  const admitted: NonNullable<TrialsOutcomeFields['admitted']> = [];
  const flagged: FlaggedHypothesis[] = [];

  for (const proposal of pendingHypotheses) {
    const { hypothesis } = proposal;
    const pitfall = findRepeatedPitfall(proposal, pitfalls, goal.primary.name);
    const isSame = (other: { hypothesis: string }) =>
      normalizeForComparison(other.hypothesis) === normalizeForComparison(hypothesis);
    if (pitfall) flagged.push({ hypothesis, pitfall: truncateText(pitfall, MAX_TEXT_LENGTH) });
    if (pitfall || [...listOpenTrials(state), ...listWinners(state), ...admitted].some(isSame)) continue;
    const isTaken = (slug: string) =>
      [...trials, ...admitted].some((other) => other.slug === slug) ||
      branches.some((branch) => `/${branch}`.endsWith(`/${getTrialBranch(record.spec, issue, slug)}`));
    admitted.push({ ...proposal, slug: createUniqueSlug(getHypothesisTitle(proposal), isTaken) });
  }
  return { outcome: { result: 'done', trials: { screened: pendingHypotheses.length, admitted, flagged } } };
};
