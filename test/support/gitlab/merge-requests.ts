import { HttpError } from '../fake-forge.ts';
import { canMergeInto } from './protected-branches.ts';

export function createMergeRequestRoutes(store, getMergeRequest) {
  const parseLabels = (text = '') => text.split(',').filter(Boolean);
  const mergeTrees = (request) => store.git('merge-tree', '--write-tree', request.target_branch, request.source_branch);

  function getMergeStatus(request, sha) {
    const pipeline = store.pipelines.findLast((candidate) => candidate.sha === sha);
    if (request.state !== 'opened') return 'not_open';
    if (/^(draft:|\[draft\]|\(draft\))/i.test(request.title)) return 'draft_status';
    if (mergeTrees(request).failed) return 'conflict';
    if (pipeline && pipeline.status !== 'success')
      return ['failed', 'canceled'].includes(pipeline.status) ? 'ci_must_pass' : 'ci_still_running';
    return 'mergeable';
  }

  function serializeMergeRequest(request) {
    const sha = request.sha ?? store.findHead(request.source_branch);
    return { ...request, sha, detailed_merge_status: getMergeStatus(request, sha) };
  }

  function createMergeRequest({ labels, ...fields }) {
    const { source_branch, target_branch } = fields;
    if (!store.findHead(source_branch) || !store.findHead(target_branch))
      throw new HttpError(400, ['Branch does not exist']);
    const [duplicate] = listMergeRequests({ source_branch, target_branch, state: 'opened' });
    if (duplicate)
      throw new HttpError(409, [`Another open merge request already exists for this source branch: !${duplicate.iid}`]);
    return serializeMergeRequest(
      store.addIssuable(store.mergeRequests, 'merge_requests', { ...fields, labels: parseLabels(labels) }, store.bot),
    );
  }

  const listMergeRequests = ({ page, per_page, ...filter }) =>
    store.mergeRequests.filter((candidate) => Object.entries(filter).every(([key, value]) => candidate[key] === value));

  function updateMergeRequest({ add_labels, remove_labels, state_event, ...text }, iid) {
    const request = getMergeRequest(iid);
    store.updateText(request, text);
    const labels = [...new Set([...request.labels, ...parseLabels(add_labels)])];
    request.labels = labels.filter((label) => !parseLabels(remove_labels).includes(label));
    if (state_event && request.state !== 'merged') request.state = state_event === 'close' ? 'closed' : 'opened';
    return serializeMergeRequest(request);
  }

  /** In the order that GitLab checks. */
  function merge({ sha }, iid) {
    const request = getMergeRequest(iid);
    const current = serializeMergeRequest(request);
    if (!sha) throw new HttpError(400, 'SHA must be provided when merging');
    if (!canMergeInto(store, store.bot, request.target_branch)) throw new HttpError(401, '401 Unauthorized');
    if (sha !== current.sha) throw new HttpError(409, `SHA does not match HEAD of source branch: ${current.sha}`);
    if (current.detailed_merge_status !== 'mergeable') throw new HttpError(405, '405 Method Not Allowed');
    for (const issue of store.listIssuesClosedBy(request)) {
      issue.state = 'closed';
      store.effects.push(`closed #${issue.iid}`);
    }
    const parents = ['-p', request.target_branch, '-p', sha];
    const commit = store.git('commit-tree', mergeTrees(request).stdout, ...parents, '-m', `Merge !${iid}`).stdout;
    store.git('update-ref', `refs/heads/${request.target_branch}`, commit);
    return serializeMergeRequest(Object.assign(request, { state: 'merged', sha, merge_commit_sha: commit }));
  }

  const branches = ['source_branch', 'target_branch'];
  return [
    [
      'GET P/merge_requests',
      [...branches, 'state'],
      (filter) => listMergeRequests(filter).map(serializeMergeRequest).reverse(),
    ],
    ['POST P/merge_requests', [...branches, 'title', 'description', 'labels'], createMergeRequest],
    ['GET P/merge_requests/(\\d+)', [], (_, iid) => serializeMergeRequest(getMergeRequest(iid))],
    [
      'PUT P/merge_requests/(\\d+)',
      ['title', 'description', 'add_labels', 'remove_labels', 'state_event'],
      updateMergeRequest,
    ],
    [
      'GET P/repository/commits/(\\w+)/merge_requests',
      [],
      (_, sha) =>
        store.mergeRequests
          .map(serializeMergeRequest)
          .filter((request) => !store.git('merge-base', '--is-ancestor', sha, request.sha).failed),
    ],
    [
      'GET P/merge_requests/(\\d+)/pipelines',
      [],
      (_, iid) => store.pipelines.filter(({ ref, parent }) => !parent && ref.startsWith(`refs/merge-requests/${iid}/`)),
    ],
    ['GET P/merge_requests/(\\d+)/closes_issues', [], (_, iid) => store.listIssuesClosedBy(getMergeRequest(iid))],
    ['PUT P/merge_requests/(\\d+)/merge', ['sha'], merge],
  ];
}
