import { hash } from 'node:crypto';
import { removeClosingPhrases } from '../../engine/commit-message.ts';
import type { DesiredMergeRequest } from '../../runtime/forge-view.ts';
import type { SyncedMergeRequest } from '../../store/forge/sync-state.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createMarkedBody, hasMarker, removeMarker } from './bot-comments.ts';
import { applyTemplate, replaceBlocks } from './description-blocks.ts';
import { getMarkerKey } from './desired-state.ts';
import { escapeTitle } from './escape.ts';
import type { Forge, MergeRequest, MergeRequestUpdate } from './forge.ts';
import { resolveTargetBranch } from './project.ts';
import { pushToForge } from './push.ts';
import { findTemplate } from './template.ts';

export const isMergeRequestSynced = (desired: DesiredMergeRequest, synced: SyncedMergeRequest | undefined): boolean =>
  synced?.commit === desired.commit && synced.digest === computeDigest(desired);

/** Pushes the branch, and creates or updates its merge request. One that a user closed stays closed. */
export async function ensureMergeRequest(
  forge: Forge,
  record: RunRecord,
  desired: DesiredMergeRequest,
  synced?: SyncedMergeRequest,
): Promise<SyncedMergeRequest> {
  const { branch, commit, labels = [], state } = desired;
  const key = getMarkerKey(record, desired.key);
  const title = escapeTitle(desired.title);
  const description = removeClosingPhrases(desired.description);
  const [isDraft, isClosed] = [state !== 'ready', state === 'closed'];

  async function openRequest(): Promise<MergeRequest> {
    const template = await findTemplate(forge, record);
    const body = createMarkedBody(forge, key, template ? applyTemplate(template, description) : description);
    const target = await resolveTargetBranch(forge, record.spec);
    return forge.openMergeRequest(branch, target, { title, description: body, labels, isDraft });
  }

  /** A user's change of the title or the draft state stays until the run changes its own. */
  const createUpdate = (request: MergeRequest): MergeRequestUpdate => ({
    title,
    currentTitle: synced?.title === title ? request.title : undefined,
    description: createMarkedBody(forge, key, replaceBlocks(removeMarker(request.description), description)),
    isDraft: synced?.isDraft === isDraft ? request.isDraft : isDraft,
    labels,
    removedLabels: synced?.labels.filter((label) => !labels.includes(label)) ?? [],
  });

  const requests = await forge.listMergeRequests(branch);
  const existing = requests.find((item) => item.number === synced?.number || hasMarker(item.description, key));
  if (synced && desired.requiresOpenRequest && existing?.state !== 'open') return synced;
  const isPushed = existing && (existing.head === commit || (existing.state !== 'open' && synced?.commit === commit));
  // Before the push, because GitHub cannot reopen a pull request whose branch was rewritten while it was closed.
  if (existing?.state === 'closed' && !isClosed && synced?.isClosedByUs)
    await forge.updateMergeRequest(existing.number, { ...createUpdate(existing), isDraft: true, isOpen: true });
  if (!isPushed) await pushToForge(forge, record, desired);
  // Commits added after a user merged the merge request need a new one.
  const isUsable = existing && (existing.state !== 'merged' || isPushed);
  const request = isUsable ? existing : await openRequest();

  const digest = computeDigest(desired);
  const isStale = isUsable ? synced?.digest !== digest : isClosed;
  // Without the marker, the merge request was opened by a user and is not modified.
  if (isStale && request.state !== 'merged' && hasMarker(request.description, key)) {
    const isOpen = request.state === 'open' && isClosed ? false : undefined;
    await forge.updateMergeRequest(request.number, { ...createUpdate(request), isOpen });
  }
  return {
    number: request.number,
    url: request.url,
    commit,
    digest,
    labels,
    isClosedByUs: isClosed,
    isDraft,
    title,
  };
}

const computeDigest = ({ branch, title, description, state, labels }: DesiredMergeRequest): string =>
  hash('sha256', JSON.stringify([branch, title, description, state, labels]));
