import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { getRepo } from '../../engine/selectors.ts';
import { getAdoptionId } from '../../integrations/forge/fixes/rounds.ts';
import { commitHashSchema } from '../../lib/schema-fields.ts';
import { compareBranchHead } from '../../platform/git/branch-sync.ts';
import { importCommit } from '../../platform/git/clone.ts';
import { graftTree } from '../../platform/git/rebase.ts';
import { containsCommit, findUnsignedOriginal } from '../../platform/git/refs.ts';
import { describeAdoption } from '../../runtime/steps/repository.ts';
import { getRunClone } from '../../store/clone.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { type ControlResult, deliverControl } from './send-control.ts';

const RemoteHeadInput = z.object({
  id: z.string(),
  repo: z.string(),
  /** The run's clone or the repository must have it already. */
  commit: commitHashSchema,
});

/** `previousHead` is the last commit that the run pushed. A `commit` that lacks it is a rewrite of the branch. */
export const AdoptCommitsInput = RemoteHeadInput.extend({ previousHead: commitHashSchema });

export const MergeRemoteBaseInput = RemoteHeadInput.extend({ requestId: z.string() });

/**
 * Merges the commits of a remote copy of the result branch, as if they were on the branch itself. Idempotent for each
 * `commit`: returns undefined if the result accounts for it, or it was sent before.
 */
export async function adoptCommits(
  context: CallerContext,
  input: z.input<typeof AdoptCommitsInput>,
): Promise<ControlResult | undefined> {
  const options = parseInput(AdoptCommitsInput, input);
  const record = openRun(context.home, options.id);
  const { commit: head, repo, previousHead } = options;
  const controlId = getAdoptionId(repo, head);
  if (record.state.controls.includes(controlId)) return undefined;
  assertAllowed(record, { command: 'update' });
  const clone = getRunClone(record, repo, cleanEnvironment(context.env));
  const { tip } = getRepo(record.state, repo);
  // The run has pushed a signed copy since `previousHead`.
  if ((await findUnsignedOriginal(clone, head)) && (await containsCommit(clone, head, previousHead))) return undefined;
  const commits = await compareBranchHead(clone, tip, previousHead, head);
  if (!commits) return undefined;
  // Signed copies share no history with their originals, so every line that the person changed would conflict.
  const original = await findUnsignedOriginal(clone, previousHead);
  if (original && !(await containsCommit(clone, tip, previousHead)))
    commits.graft = await graftTree(clone, head, [original, head]);
  const adoption = { ...describeAdoption(record.state, commits), repo, isRemote: true };
  return deliverControl(context, record, { command: 'update', adoption }, controlId);
}

/** Like `update`, for a head of the base that the user's repository may lack. Idempotent for each `requestId`. */
export async function mergeRemoteBase(
  context: CallerContext,
  input: z.input<typeof MergeRemoteBaseInput>,
): Promise<ControlResult> {
  const { id, repo, commit: head, requestId } = parseInput(MergeRemoteBaseInput, input);
  const record = openRun(context.home, id);
  await importCommit(getRunClone(record, repo, cleanEnvironment(context.env)), head);
  const adoption = { repo, head, removedTasks: [], isBase: true };
  return deliverControl(context, record, { command: 'update', adoption }, requestId);
}
