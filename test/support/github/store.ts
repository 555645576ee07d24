import { FakeForge, findMentions, HttpError, MENTION, PROJECT } from '../fake-forge.ts';

const MAX_BODY_LENGTH = 65_536;
const CLOSING_REFERENCE = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:[\w/.-]*#|GH-|http\S+\/issues\/)(\d+)/gi;

/** GitHub's timestamps have whole seconds. */
const formatTime = (time = Date.now()) => new Date(time).toISOString().replace(/\.\d+/, '');

/** The state of the fake GitHub. Its items have the field names of the other fakes, such as `notes` for comments. */
export class Store extends FakeForge {
  bot = this.addUser('army-bot', 30);
  /** Whether the token is an app's, as in an Actions job. */
  isAppToken = false;
  settings = { private: true, archived: false, has_issues: true };
  hasDrafts = true;
  mergeMethods = ['merge', 'squash', 'rebase'];
  /** Classic branch protection, by branch. */
  protections = {};
  /** Each as `{id, branch, type, bypass}`, where `bypass` is that of the token's user. */
  rulesets = [];
  /** The check runs of other apps, and commit statuses, in the API's form and each with a `sha`. */
  checkRuns = [];
  statuses = [];
  reviews = [];

  /** Only `users`, maintainers and administrators may push to it or merge into it. */
  protectBranch(name, { users = [], requiresReview = false } = {}) {
    this.protections[name] = { users, requiresReview };
  }

  canUpdateBranch(user, name) {
    const isListed = this.protections[name]?.users.includes(user) ?? true;
    return user.level >= 40 || (user.level >= 30 && isListed);
  }

  addIssue(title, description = '', author = this.bot) {
    return this.addIssuable(this.issues, 'issues', { title, description }, author);
  }

  /** Issues and pull requests share one series of numbers. */
  addIssuable(list, path, { title, description, ...fields }, author) {
    const iid = this.listIssuables().length + 1;
    const item = { id: this.nextId(), iid, state: 'opened', author, labels: [], notes: [], ...fields };
    item.web_url = `${this.url}/${PROJECT.path}/${path}/${iid}`;
    this.updateText(item, { title, description });
    list.push(item);
    return item;
  }

  listIssuables = () => [...this.issues, ...this.mergeRequests];

  updateText(item, { title = item.title, description = item.description ?? '' }) {
    if (!title || title.length > 256) throw new HttpError(422, 'Validation Failed: title');
    this.effects.push(...(title.match(MENTION) ?? []));
    item.description = this.#acceptText(description);
    item.title = title;
    item.updatedAt = formatTime();
  }

  addComment(item, author, text) {
    const time = formatTime();
    const note = { id: this.nextId(), body: this.#acceptText(text), author, created_at: time, updated_at: time };
    item.notes.push(note);
    return note;
  }

  editComment(note, text) {
    note.body = this.#acceptText(text);
    note.updated_at = formatTime(Math.max(Date.now(), Date.parse(note.updated_at) + 1000));
    return note;
  }

  /** Returns the thread of each of `comments`, which are `{path, line, body}`. */
  addReview(request, author, { body = '', comments = [], state = 'CHANGES_REQUESTED' }) {
    const review = { id: `review-${this.nextId()}`, request, author, body, state };
    this.reviews.push(review);
    return comments.map(({ body: text, ...location }) => {
      const notes = [{ id: `comment-${this.nextId()}`, author, body: this.#acceptText(text), review }];
      const commit = this.getHead(request);
      this.threads.push({ id: `thread-${this.nextId()}`, request, isResolved: false, commit, notes, ...location });
      return this.threads.at(-1);
    });
  }

  /** A reply is a review of its own, with no summary. */
  addThreadReply(thread, author, text) {
    const body = this.#acceptText(text);
    this.addReview(thread.request, author, { state: 'COMMENTED' });
    thread.notes.push({ id: `comment-${this.nextId()}`, author, body, review: this.reviews.at(-1) });
  }

  addLabel(issue, actor, name) {
    issue.labels = [...new Set([...issue.labels, name])];
    this.#addIssueEvent(issue, actor, { event: 'labeled', label: { name, color: 'ededed' } });
  }

  editIssue(issue, actor, { title, description }) {
    if (title) this.#addIssueEvent(issue, actor, { event: 'renamed', rename: { from: issue.title, to: title } });
    if (description) issue.lastEditedAt = formatTime();
    this.updateText(issue, { title, description });
  }

  #addIssueEvent(issue, { id, username: login }, fields) {
    this.issueEvents.push({ issue, id: this.nextId(), actor: { id, login }, created_at: formatTime(), ...fields });
  }

  /** A workflow run with one job, which shares its id. `status` is `running`, `success`, `failed` or a conclusion. */
  addPipeline({ ref, sha = this.findHead(ref), status = 'running', log = '', workflow = 1, ageMs = 60_000 }) {
    const id = this.nextId();
    const pipeline = { id, ref, sha, status, log, workflow, createdAt: formatTime(Date.now() - ageMs) };
    pipeline.web_url = `${this.url}/${PROJECT.path}/actions/runs/${id}`;
    this.pipelines.push(pipeline);
    return pipeline;
  }

  /** A closed pull request keeps the head that it had. */
  getHead = (request) => request.sha ?? this.findHead(request.source_branch);

  getChecksState(request) {
    const statuses = this.pipelines.filter(({ sha }) => sha === this.getHead(request)).map(({ status }) => status);
    if (statuses.includes('running')) return 'PENDING';
    return statuses.includes('failed') ? 'FAILURE' : statuses.length > 0 ? 'SUCCESS' : undefined;
  }

  mergeTrees = (request) => this.git('merge-tree', '--write-tree', request.target_branch, this.getHead(request));

  getMergeState(request) {
    if (request.isDraft) return 'DRAFT';
    if (this.mergeTrees(request).failed) return 'DIRTY';
    if (this.protections[request.target_branch]?.requiresReview) return 'BLOCKED';
    return ['PENDING', 'FAILURE'].includes(this.getChecksState(request)) ? 'UNSTABLE' : 'CLEAN';
  }

  /** The issues that the description, and unless `isLinkedOnly` the commit messages, close. */
  listIssuesClosedBy(request, isLinkedOnly = false) {
    const range = `${request.target_branch}..${this.getHead(request)}`;
    const messages = isLinkedOnly ? '' : this.git('log', '--format=%B', range).stdout;
    const numbers = [...`${request.description}\n${messages}`.matchAll(CLOSING_REFERENCE)].map(([, number]) =>
      Number(number),
    );
    return this.issues.filter(({ iid }) => numbers.includes(iid));
  }

  /** Merges with no check, as a person with enough rights would. */
  mergePullRequest(request, method = 'merge') {
    for (const issue of this.listIssuesClosedBy(request)) {
      issue.state = 'closed';
      this.effects.push(`closed #${issue.iid}`);
    }
    const tree = this.mergeTrees(request).stdout;
    request.sha = this.getHead(request);
    const parents = ['-p', request.target_branch, ...(method === 'merge' ? ['-p', request.sha] : [])];
    request.mergeCommit = this.git('commit-tree', tree, ...parents, '-m', `Merge #${request.iid}`).stdout;
    this.git('update-ref', `refs/heads/${request.target_branch}`, request.mergeCommit);
    request.state = 'merged';
  }

  #acceptText(text) {
    if (text.length > MAX_BODY_LENGTH) throw new HttpError(422, 'Validation Failed: body is too long');
    this.effects.push(...findMentions(text));
    return text;
  }
}
