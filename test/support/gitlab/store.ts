import { FakeForge, findMentions, HttpError, MENTION, PROJECT } from '../fake-forge.ts';

const QUICK_ACTION = /^\/(close|reopen|label|unlabel|assign|title|draft|ready|merge|lock|confidential|approve)\b.*$/i;
const CLOSING =
  /\b(?:[Cc]los(?:e[sd]?|ing)|[Ff]ix(?:e[sd]|ing)?|[Rr]esolv(?:e[sd]?|ing)|[Ii]mplement(?:s|ed|ing)?):? +(?:issues? +)?(?:[\w/.-]*#|http\S+\/issues\/)(\d+)/g;

/** The state of the fake GitLab, and its processing of quick actions and mentions. */
export class Store extends FakeForge {
  bot = this.addUser('army-bot', 30);
  protectedBranches = [];
  /** The direct members of each group that is invited to the project, by its id. */
  groups = {};

  /** By default, as GitLab protects a default branch: for Maintainers only. */
  protectBranch(name, { merge = [{ access_level: 40 }], push = [{ access_level: 40 }] } = {}) {
    const toGrant = (grant) => ({ id: this.nextId(), user_id: null, group_id: null, ...grant });
    this.protectedBranches.push({
      id: this.nextId(),
      name,
      merge_access_levels: merge.map(toGrant),
      push_access_levels: push.map(toGrant),
    });
  }

  addIssue(title, description = '', author = this.bot) {
    return this.addIssuable(this.issues, 'issues', { title, description }, author);
  }

  addIssuable(list, path, { title, description, ...fields }, author) {
    const iid = list.length + 1;
    const item = {
      id: this.nextId(),
      iid,
      state: 'opened',
      author: serializeUser(author),
      labels: [],
      notes: [],
      path,
      ...fields,
      web_url: `${this.url}/${PROJECT.path}/-/${path}/${iid}`,
      created_at: new Date().toISOString(),
    };
    this.updateText(item, { title, description });
    list.push(item);
    return item;
  }

  updateText(item, { title = item.title, description = item.description ?? '' }) {
    if (!title || title.length > 255) throw new HttpError(400, { title: ['is too long, or blank'] });
    if (!title.isWellFormed()) throw new HttpError(400, { title: ['is invalid'] });
    this.effects.push(...(title.match(MENTION) ?? []));
    Object.assign(item, { title, description: this.#applyQuickActions(item, description) });
  }

  /** Returns undefined for a comment that has only quick actions, which is not saved. */
  addComment(item, user, text, { internal = false, system = false } = {}) {
    if (item.notes.length >= 5000) throw new HttpError(400, { base: ['Maximum number of comments exceeded'] });
    const body = this.#applyQuickActions(item, text);
    if (!body) return undefined;
    const timestamp = new Date().toISOString();
    const note = {
      id: this.nextId(),
      body,
      author: serializeUser(user),
      system,
      internal,
      created_at: timestamp,
      updated_at: timestamp,
    };
    item.notes.push(note);
    return note;
  }

  editComment(note, text) {
    return Object.assign(this.addReaction(note), { body: this.#applyQuickActions(this.findIssuable(note), text) });
  }

  /** An emoji reaction changes only the note's `updated_at`. */
  addReaction(note) {
    const updatedAt = Math.max(Date.now(), Date.parse(note.updated_at) + 1);
    return Object.assign(note, { updated_at: new Date(updatedAt).toISOString() });
  }

  /** Returns the thread of each of `comments`, which are `{path, line, body}`. The summary is an ordinary note. */
  addReview(request, author, { body, comments = [] }) {
    if (body) this.addComment(request, author, body);
    return comments.map(({ body: text, internal, ...location }) => {
      const notes = [this.addComment(request, author, text, { internal })];
      const commit = this.findHead(request.source_branch);
      this.threads.push({ id: `d${this.nextId()}`, request, isResolved: false, commit, notes, ...location });
      return this.threads.at(-1);
    });
  }

  addThreadReply(thread, author, text) {
    thread.notes.push(this.addComment(thread.request, author, text));
    return thread.notes.at(-1);
  }

  addLabel(issue, user, name) {
    issue.labels = [...new Set([...issue.labels, name])];
    const fields = { action: 'add', user: serializeUser(user), label: { name }, created_at: new Date().toISOString() };
    this.issueEvents.push({ issue, id: this.nextId(), ...fields });
  }

  editIssue(issue, user, { title, description }) {
    const text = title ? `changed title from **${issue.title}** to **${title}**` : 'changed the description';
    this.updateText(issue, { title, description });
    this.addComment(issue, user, text, { system: true });
  }

  findIssuable = (note) => [...this.issues, ...this.mergeRequests].find(({ notes }) => notes.includes(note));

  /** `parent` makes it a child pipeline, and `allowFailure` applies to its job. */
  addPipeline({ ref, sha = this.findHead(ref), status = 'running', source = 'push', log = '', ...fields }) {
    const id = this.nextId();
    const url = `${this.url}/${PROJECT.path}/-/pipelines/${id}`;
    const pipeline = { id, ref, sha, status, source, log, web_url: url, ...fields };
    this.pipelines.push(pipeline);
    return pipeline;
  }

  /** It runs on an internal commit that merges the source branch into the target. */
  addMergedResultsPipeline({ iid, source_branch, target_branch }, fields = {}) {
    const parents = ['-p', target_branch, '-p', source_branch];
    const sha = this.git('commit-tree', `${source_branch}^{tree}`, ...parents, '-m', 'Merge').stdout;
    return this.addPipeline({ ref: `refs/merge-requests/${iid}/merge`, sha, source: 'merge_request_event', ...fields });
  }

  /** The raw text is searched, code blocks and all. */
  listIssuesClosedBy({ title, description, source_branch, target_branch }) {
    const messages = this.git('log', '--format=%B', `${target_branch}..${source_branch}`).stdout;
    const closedIids = [...`${title}\n${description}\n${messages}`.matchAll(CLOSING)].map(([, iid]) => Number(iid));
    return this.issues.filter(({ iid }) => closedIids.includes(iid));
  }

  /** Runs and removes the quick actions. Unlike GitLab, it also does so inside code blocks. */
  #applyQuickActions(item, text) {
    if (Buffer.byteLength(text) > 1_000_000) throw new HttpError(400, { note: ['is too long'] });
    const lines = text.replaceAll('\r', '').split('\n');
    const actions = lines.filter((line) => QUICK_ACTION.test(line));
    if (actions.some((line) => /^\/close/i.test(line))) item.state = 'closed';
    const remainingText = lines.filter((line) => !actions.includes(line)).join('\n');
    this.effects.push(...actions, ...findMentions(remainingText));
    return remainingText.trim();
  }
}

export const serializeUser = ({ id, username }) => ({ id, username });
