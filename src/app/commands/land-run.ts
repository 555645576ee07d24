import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { COMMAND_MESSAGES } from '../../engine/commands/messages.ts';
import { getRepo } from '../../engine/selectors.ts';
import type { Repo, RunState } from '../../engine/state.ts';
import { computeRunStatus } from '../../engine/status.ts';
import { AppError, getErrorMessage } from '../../lib/errors.ts';
import { escapeControlCharacters, shortenRef } from '../../lib/text.ts';
import { planLanding, validateBaseNotRewound } from '../../platform/git/land.ts';
import { hasInterruptedLanding, recoverLanding } from '../../platform/git/landing-transaction.ts';
import { findBranchChange } from '../../platform/git/result-branch.ts';
import { signResult } from '../../platform/git/signing.ts';
import type { Clone } from '../../platform/git/types.ts';
import { assertNotCleaned, getRunClone } from '../../store/clone.ts';
import { saveLanding } from '../../store/landings.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { type CallerContext, parseInput, type RunUninterrupted } from '../context.ts';
import { openRun } from '../queries/open-run.ts';
import { withRunLock } from '../service-control/run-lock.ts';
import { squashResult } from './squash-result.ts';

export const LandRunInput = z.object({ id: z.string(), squash: z.boolean().optional() });

interface Landing {
  clone: Clone;
  commit: string;
  /** `commit` is a squash of the result. */
  squashed?: boolean;
  /** Undefined if the base contains `commit` already. */
  apply?: () => Promise<void>;
}

/** With several repositories, none lands unless all can. A refusal has the code `precondition_failed`. */
export async function landRun(
  context: CallerContext,
  input: z.input<typeof LandRunInput>,
  runUninterrupted: RunUninterrupted = (work) => work(),
) {
  const { id: idPrefix, squash = false } = parseInput(LandRunInput, input);
  const record = openRun(context.home, idPrefix);
  const { id } = record.spec;
  return withRunLock(record.paths, async () => {
    const landings = await prepareLandings(context, record, squash);
    await runUninterrupted(() => applyLandings(record, landings));
    const landed = landings.map(({ clone: { repo }, commit, squashed = false }) => ({
      repo: repo.name,
      base: shortenRef(repo.baseRef ?? ''),
      commit,
      squashed,
    }));
    return { id, landed };
  });
}

async function prepareLandings(
  { env, onProgress }: CallerContext,
  record: RunRecord,
  squash: boolean,
): Promise<Landing[]> {
  const { id, repos } = record.spec;
  const clones = repos.map(({ name }) => getRunClone(record, name, cleanEnvironment(env)));
  let isRetry = false;
  for (const clone of clones) {
    if (!(await hasInterruptedLanding(clone))) continue;
    onProgress?.(escapeControlCharacters(`Recovering from an interrupted \`land\` in ${clone.repo.source}.`));
    await recoverLanding(clone);
    isRetry = true;
  }

  record.refresh();
  assertNotCleaned(record);
  const { ended, restorePoint, isAwaitingInput } = record.state;
  if (restorePoint && !isAwaitingInput)
    throw createPreconditionError(
      `${id} is changing its result. Wait for it with \`codearmy watch ${id}\`, or return to the last verified ` +
        `result with \`codearmy abort ${id}\`.`,
    );
  if (restorePoint) onProgress?.(`${id} has unfinished changes, so this lands its last verified result.`);
  else if (ended !== 'completed') {
    const status = COMMAND_MESSAGES.en.states[computeRunStatus(record.state)].toLowerCase();
    throw createPreconditionError(
      `${id} has not completed (${status}), so it cannot land. See what is done so far with: codearmy diff ${id}`,
    );
  }
  const landings: Landing[] = [];
  for (const clone of clones) landings.push(await prepareLanding(record, clone, isRetry, squash, onProgress));
  return landings;
}

/** A reopened run has not published its new result yet. */
const getVerifiedRepo = (state: RunState, name: string): Repo =>
  state.restorePoint?.repos[name] ?? getRepo(state, name);

const createPreconditionError = (message: string) => new AppError(message, 'precondition_failed');

/** Throws the reason if `clone`'s result cannot land. Changes no ref and no file of the checkout. */
async function prepareLanding(
  record: RunRecord,
  clone: Clone,
  isRetry: boolean,
  squash: boolean,
  onProgress: CallerContext['onProgress'],
): Promise<Landing> {
  const { spec, state } = record;
  const { base, tip } = getVerifiedRepo(state, clone.repo.name);
  const rewindError = await validateBaseNotRewound(clone, base);
  if (rewindError) throw createPreconditionError(rewindError);
  const squashed = await squashResult(record, clone, tip, squash);
  if (squashed?.hasLanded) return { clone, commit: squashed.commit, squashed: true };
  const commit = await signResult(clone, base, squashed?.commit ?? tip, onProgress);
  const landing = { clone, commit, squashed: squashed !== undefined };
  const { errorMessage, baseMoved, isUnreachable, prepare } = await planLanding(clone, landing.commit, { isRetry });
  const change = isUnreachable ? undefined : await findBranchChange(clone, base, tip);
  if (change?.head && change.isMerged) return { clone, commit: change.head };
  const adoptionHint = change?.isAdoptable ? `To check and adopt your commits: codearmy update ${spec.id}\n` : '';
  if (change) throw createPreconditionError(`Nothing was landed. ${adoptionHint}${change.message}`);
  if (baseMoved)
    throw createPreconditionError(`${errorMessage} Merge and check its new commits first: codearmy update ${spec.id}`);
  if (isUnreachable && !clone.repo.isUrl) {
    const setting = `repos: { ${clone.repo.name}: NEW_PATH }`;
    throw createPreconditionError(
      `${errorMessage} If it has moved, put \`${setting}\` in FILE, then: codearmy resume ${spec.id} --config FILE`,
    );
  }
  if (errorMessage) throw createPreconditionError(errorMessage);
  return { ...landing, apply: await prepare?.() };
}

async function applyLandings({ spec: { id }, state, paths }: RunRecord, landings: Landing[]): Promise<void> {
  // A server can refuse a push for reasons that no check foresees, so pushes go first.
  const ordered = landings.toSorted((a, b) => Number(b.clone.repo.isUrl) - Number(a.clone.repo.isUrl));
  const landedNames: string[] = [];
  for (const { clone, apply, squashed = false } of ordered) {
    await apply?.().catch((error) => {
      const failure = `The result did not land in ${clone.repo.name} (${getErrorMessage(error)}).`;
      const landedMessage = landedNames.length > 0 ? ` It has landed in ${landedNames.join(', ')}.` : '';
      throw new Error(`${failure}${landedMessage} Fix the cause, then: codearmy land ${id}`);
    });
    await saveLanding(paths, clone.repo.name, { tip: getVerifiedRepo(state, clone.repo.name).tip, squashed });
    landedNames.push(clone.repo.name);
  }
}
