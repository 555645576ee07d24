import type { Gitlab } from '@gitbeaker/rest';
import { escapeCommitText } from '../../../engine/commit-message.ts';
import { truncateText } from '../../../lib/text.ts';
import { ForgeError } from '../errors.ts';
import { escapeSlashCommands } from '../escape.ts';
import type { MergeRequestApi, MergeRequestFields } from '../forge.ts';
import { type MergeStatus, runGuardedMerge } from '../guarded-merge.ts';
import { PAGE_SIZE, parseResponse } from '../transport.ts';
import { DRAFT_PREFIX, Issue, MergeRequest } from './schemas.ts';

/** Values of `detailed_merge_status` that clear without user action. */
const TRANSIENT_MERGE_STATUSES = [
  'unchecked',
  'checking',
  'preparing',
  'approvals_syncing',
  'ci_still_running',
  'merge_time',
];

export function createMergeRequestApi({ MergeRequests }: Gitlab, projectId: string): MergeRequestApi {
  const queryMergeRequests = (filter: { sourceBranch: string; targetBranch?: string; state?: 'opened' }) =>
    parseResponse(MergeRequest.array(), MergeRequests.all({ projectId, ...filter, perPage: PAGE_SIZE }));

  async function readMergeStatus(number: number): Promise<MergeStatus> {
    const request = await parseResponse(MergeRequest, MergeRequests.show(projectId, number));
    const reason = request.mergeStatus;
    const readiness =
      reason === 'mergeable' ? 'ready' : TRANSIENT_MERGE_STATUSES.includes(reason) ? 'pending' : 'blocked';
    return { ...request, readiness, reason };
  }

  return {
    listMergeRequests: (sourceBranch) => queryMergeRequests({ sourceBranch }),

    async openMergeRequest(sourceBranch, targetBranch, fields) {
      const { title, description } = formatTextFields(fields);
      const options = { description, labels: fields.labels.join(',') };
      try {
        return await parseResponse(
          MergeRequest,
          MergeRequests.create(projectId, sourceBranch, targetBranch, title, options),
        );
      } catch (error) {
        const isDuplicate = error instanceof ForgeError && error.status === 409;
        const [existing] = isDuplicate ? await queryMergeRequests({ sourceBranch, targetBranch, state: 'opened' }) : [];
        if (!existing) throw error;
        return existing;
      }
    },

    async updateMergeRequest(number, { isOpen, removedLabels, ...fields }) {
      await MergeRequests.edit(projectId, number, {
        ...formatTextFields(fields),
        // `labels` would remove the labels that users added.
        addLabels: fields.labels.join(','),
        removeLabels: removedLabels.join(','),
        stateEvent: isOpen === undefined ? undefined : isOpen ? 'reopen' : 'close',
      });
    },

    merge(number, commit, target) {
      const operations = {
        reference: `!${number}`,
        readStatus: () => readMergeStatus(number),
        findClosedIssue: async () =>
          (await parseResponse(Issue.array(), MergeRequests.allIssuesClosed(projectId, number)))[0]?.url,
        requestMerge: () => MergeRequests.merge(projectId, number, { sha: commit }),
      };
      return runGuardedMerge(operations, commit, target);
    },
  };
}

/** The `codearmy:` prefix keeps `title` from marking a draft. It is escaped because merge commits quote it. */
function formatTextFields({
  title,
  description,
  isDraft,
  currentTitle,
}: MergeRequestFields & { currentTitle?: string }) {
  const readyTitle = currentTitle?.replace(DRAFT_PREFIX, '') ?? escapeCommitText(`codearmy: ${title}`);
  return {
    title: truncateText(`${isDraft ? 'Draft: ' : ''}${readyTitle}`, 255),
    description: escapeSlashCommands(description),
  };
}
