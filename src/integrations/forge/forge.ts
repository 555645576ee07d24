import type { LineComment } from '../../engine/feedback.ts';
import type { ForgeId, ForgeInfo } from '../../engine/forges.ts';
import type { Env } from '../../platform/process/spawn.ts';

/** Everything that is specific to one forge. Every command loads it, so slow imports belong in its methods. */
export interface ForgeProvider extends ForgeInfo {
  id: ForgeId;
  /** The caller's token for the instance at `url`. Never one that belongs to another host. */
  findToken(url: string, env: NodeJS.ProcessEnv): Promise<string | undefined>;
  getTokenVariable(url: string): string;
  /** A sentence that says how to supply a token. */
  describeTokenSetup(url: string): string;
  /** The instance that serves git remotes at `hostname`, if the user's token is meant for it. */
  findSiteUrl(hostname: string, configuredUrl: string | undefined, env: NodeJS.ProcessEnv): Promise<string | undefined>;
  /** The name of the lowest role that has `write` permission. */
  writeRole: string;
  /** The limit for a comment or description, in characters. Longer ones are truncated. */
  maxBodyLength: number;
  /** Multiplied by the number of runs that report to the forge, it is the minimum time between a run's syncs. */
  syncIntervalPerRunMs: number;
  /** Matches the path of a repository's default merge request template. */
  templatePath: RegExp;
  /** Markdown that the forge renders as a link to `thread`. */
  formatReference(thread: Thread): string;
  createClient(options: ClientOptions): Promise<Forge>;

  /** The variable that supplies the secret, and the file in the service's directory that stores it. */
  webhookSecret: { variable: string; fileName: string };
  /** Names what `verifyWebhook` checks with `secret`, for `doctor`. */
  describeWebhookCheck(secret: string): string;
  verifyWebhook(headers: Headers, readBody: () => Promise<Buffer>, secret: string): Promise<boolean>;
  /** Returns undefined for an event that codearmy ignores. */
  parseWebhook(payload: unknown, headers: Headers): WebhookEvent | undefined;
}

export interface ClientOptions {
  url: string;
  project: string;
  token: string;
  /** Has the proxy variables. */
  env: Env;
}

/** Only says what to poll: the data that codearmy acts on is then read from the API. */
export type WebhookEvent = { thread: Thread; text: string } | { pipeline: PipelineEvent };

export interface PipelineEvent {
  id?: number;
  ref?: string;
  /** Matches a pipeline whose id starts with it. */
  commit?: string;
}

/** The client for one project. Each call makes one attempt, and rejects with a `ForgeError`. */
export interface Forge extends LabelApi, MergeRequestApi, DiscussionApi, PipelineApi {
  readonly provider: ForgeProvider;
  /** The token's user. `isPerson` is true for a personal token, whose owner may also post commands. */
  getCurrentUser(): Promise<User & { isPerson: boolean }>;
  getProject(): Promise<Project>;
  /** Includes inherited access. A non-member has `none`. Pushing and commanding a run require `write`. */
  getPermission(userId: number): Promise<'none' | 'read' | 'write'>;
  /** Whether the user's role and the branch's protection allow `action`. */
  isAllowed(userId: number, action: BranchAction): Promise<boolean>;

  getIssue(number: number): Promise<Issue>;
  listOwnIssuesSince(time: number): Promise<Issue[]>;
  createIssue(fields: IssueFields): Promise<Issue>;

  /** Oldest first. */
  listComments(thread: Thread, afterId?: number): Promise<Comment[]>;
  addComment(thread: Thread, body: string, options?: { isInternal?: boolean }): Promise<Comment>;
  editComment(thread: Thread, id: number, body: string): Promise<void>;

  /** The project's git URL, and the git configuration that authenticates to it. */
  getGitAccess(): Promise<{ url: string; config: Record<string, string> }>;
  findBranchHead(branch: string): Promise<string | undefined>;
  findTagCommit(tag: string): Promise<string | undefined>;
}

export interface LabelApi {
  /** Only open issues. */
  listLabelledIssues(label: string): Promise<Issue[]>;
  /** The last time that `label` was added to the issue. */
  findLabelEvent(number: number, label: string): Promise<LabelEvent | undefined>;
  /** When the issue's title or description last changed, in epoch milliseconds. */
  findLastEditTime(number: number): Promise<number | undefined>;
}

export interface MergeRequestApi {
  /** In any state, newest first. */
  listMergeRequests(sourceBranch: string): Promise<MergeRequest[]>;
  /** Returns the existing merge request if one is already open for these branches. */
  openMergeRequest(branch: string, target: string, fields: MergeRequestFields): Promise<MergeRequest>;
  updateMergeRequest(number: number, update: MergeRequestUpdate): Promise<void>;
  /** Merges only if the merge request's head is `commit` and its target branch is `target`. Idempotent. */
  merge(number: number, commit: string, target: string): Promise<MergeResult>;
}

export interface DiscussionApi {
  /** The review threads and review summaries of a merge request. */
  listDiscussions(number: number): Promise<Discussion[]>;
  addDiscussionReply(number: number, id: string, body: string): Promise<void>;
  resolveDiscussion(number: number, id: string): Promise<void>;
}

export interface PipelineApi {
  getPipeline(id: string): Promise<Pipeline>;
  /** Without `ref`, finds the pipeline of a merge request whose head is `commit`. */
  findLatestPipeline(filter: { ref?: string; commit?: string }): Promise<Pipeline | undefined>;
  /** Includes the jobs of child pipelines. */
  listFailedJobs(pipelineId: string): Promise<FailedJob[]>;
  cancelPipeline(id: string): Promise<void>;
}

export interface BranchAction {
  action: 'merge' | 'push';
  branch: string;
}

export interface Thread {
  kind: 'issue' | 'merge_request';
  number: number;
}

export interface User {
  id: number;
  username: string;
}

export interface Project {
  id: number;
  path: string;
  url: string;
  defaultBranch?: string;
  isArchived: boolean;
  hasIssues: boolean;
}

export interface IssueFields {
  title: string;
  description: string;
}

export interface Issue {
  number: number;
  url: string;
  title: string;
  description: string;
}

export interface Comment {
  id: number;
  body: string;
  author: User;
  isSystem: boolean;
  isInternal: boolean;
  /** Epoch milliseconds. */
  createdAt: number;
  updatedAt: number;
}

export interface LabelEvent {
  id: number;
  actor: User;
  createdAt: number;
}

export interface Discussion {
  id: string;
  /** False for a review's summary, which takes no reply and cannot be resolved. */
  isThread: boolean;
  isResolved: boolean;
  location?: Pick<LineComment, 'path' | 'line' | 'start_line' | 'commit'>;
  /** Oldest first. */
  comments: DiscussionComment[];
}

export interface DiscussionComment extends Pick<Comment, 'body' | 'author'> {
  id: string;
  /** False in an unsubmitted or dismissed review, and for the summary of an approval. */
  isActionable: boolean;
}

export interface MergeRequestFields extends IssueFields {
  isDraft: boolean;
  labels: string[];
}

export interface MergeRequestUpdate extends MergeRequestFields {
  removedLabels: string[];
  isOpen?: boolean;
  /** The title that the merge request has now. If set, it is kept in place of `title`. */
  currentTitle?: string;
}

export interface MergeRequest extends Issue {
  state: 'open' | 'closed' | 'merged';
  isDraft: boolean;
  head: string;
  targetBranch: string;
}

/** After `wait`, the same request may succeed without user action. */
export type MergeResult = { result: 'merged'; commit: string } | { result: 'wait' | 'refused'; note: string };

export interface FailedJob {
  name: string;
  readLog(): Promise<string>;
}

/** All of the CI for one commit. */
export interface Pipeline {
  id: string;
  url: string;
  /** The forge's own status value, for display. */
  status: string;
  /** A pipeline that is blocked on a manual action is `failed`. */
  state: 'pending' | 'running' | 'succeeded' | 'failed' | 'cancelled';
}
