import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cleanEnvironment } from '../../agents/environment.ts';
import {
  hasBudget,
  loadTriggerSettings,
  openTriggerForge,
  type TriggerSettings,
} from '../../app/commands/register-trigger.ts';
import { startRun } from '../../app/commands/start-run.ts';
import type { CallerContext } from '../../app/context.ts';
import { findForge } from '../../engine/forges.ts';
import { replyOnce } from '../../integrations/forge/bot-comments.ts';
import { isPermanentForgeError } from '../../integrations/forge/errors.ts';
import { FIX_MESSAGES, type FixMessages } from '../../integrations/forge/fixes/messages.ts';
import { createWriteAccessCheck } from '../../integrations/forge/fixes/reviews.ts';
import type { Forge, LabelEvent } from '../../integrations/forge/forge.ts';
import { type LabelRequest, listLabelRequests } from '../../integrations/forge/label-requests.ts';
import { AppError } from '../../lib/errors.ts';
import { getModifiedTime } from '../../platform/fs/files.ts';
import { tryGit } from '../../platform/git/git.ts';
import { FETCH_ARGS } from '../../platform/git/remote.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { getLogger } from '../../platform/process/logger.ts';
import { formatIssueObjective } from '../../runtime/launch/forge.ts';
import {
  addHandledEventId,
  getTriggerFile,
  getTriggerKey,
  listHandledEventIds,
  listTriggerKeys,
  readTrigger,
} from '../../store/forge/triggers.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { POLL_INTERVAL_MS, PollSchedule } from '../poll-schedule.ts';

const FETCH_TIMEOUT_MS = 120_000;

type Refusal = keyof FixMessages['triggerReasons'];

/** Starts one run for each label event. The event determines the run's id, so a retry cannot start a second one. */
export class TriggerPoller {
  readonly #home: HomePaths;
  readonly #listActiveRuns: () => RunRecord[];
  readonly #polls = new Map<string, ReturnType<typeof createPollState>>();

  constructor(home: HomePaths, listActiveRuns: () => RunRecord[]) {
    this.#home = home;
    this.#listActiveRuns = listActiveRuns;
  }

  /** Starts the polls that are due, or all of them if `isRequested`, without waiting for them. */
  async poll(isRequested = false): Promise<void> {
    for (const key of listTriggerKeys(this.#home)) {
      const poll = this.#polls.get(key) ?? createPollState();
      this.#polls.set(key, poll);
      const modifiedAt = getModifiedTime(getTriggerFile(this.#home, key));
      if (isRequested || modifiedAt !== poll.modifiedAt) poll.schedule.requestPoll();
      poll.modifiedAt = modifiedAt;
      const pollProject = () => this.#pollProject(key, poll.canWrite).then(() => POLL_INTERVAL_MS);
      poll.schedule.startIfDue(pollProject, { trigger: key });
    }
  }

  async #pollProject(key: string, canWrite: ReturnType<typeof createWriteAccessCheck>): Promise<void> {
    const home = this.#home;
    const trigger = readTrigger(home, key);
    if (!trigger) return;
    const { env, directory: cwd, label, since } = trigger;
    const settings = await loadTriggerSettings({ home, env, cwd });
    if (settings?.label !== label || getTriggerKey(settings.project) !== key) return;
    const forge = await openTriggerForge(settings.project, env);
    const handledIds = new Set(listHandledEventIds(home, key));
    const isNew = ({ id, createdAt }: LabelEvent) => createdAt >= since && !handledIds.has(id);
    for (const request of await listLabelRequests(forge, label, isNew, (userId) => canWrite(forge, userId))) {
      const { issue, event } = request;
      const context = { home, env, cwd, user: event.actor.username, via: forge.provider.id };
      const refusal = await this.#tryStartRun(context, forge, settings, request);
      if (refusal) {
        const { notStarted, triggerReasons, relabelHint } = FIX_MESSAGES[settings.config.language];
        const markdown = `${notStarted} ${triggerReasons[refusal]} ${relabelHint}`;
        await replyOnce(forge, { kind: 'issue', number: issue.number }, `label-${event.id}`, markdown).catch(
          (error) => {
            if (!isPermanentForgeError(error)) throw error;
          },
        );
      }
      await addHandledEventId(home, key, event.id);
    }
  }

  /** Returns why no run was started. */
  async #tryStartRun(
    context: CallerContext,
    forge: Forge,
    settings: TriggerSettings,
    { issue, event, isEdited }: LabelRequest,
  ): Promise<Refusal | undefined> {
    const key = getTriggerKey(settings.project);
    const id = `issue-${issue.number}-${hash('sha256', `${key} ${event.id}`).slice(0, 6)}`;
    if (existsSync(getRunPaths(this.#home, id).events)) return undefined;
    if (isEdited) return 'edited';
    if (!hasBudget(settings.config.budget)) return 'budget';
    const hasActiveRun = this.#listActiveRuns().some(({ spec, state }) => {
      const project = findForge(spec.config);
      return !state.ended && project?.issue === issue.number && getTriggerKey(project) === key;
    });
    if (hasActiveRun) return 'running';
    try {
      const base = await resolveBase(context, forge, settings);
      const objective = formatIssueObjective(issue);
      await startRun(context, { kind: 'campaign', id, objective, issue: String(issue.number), pr: true, base });
      return undefined;
    } catch (error) {
      if (!(error instanceof AppError)) throw error;
      getLogger().error({ run: id, error }, 'Cannot start a run for a labelled issue');
      return 'refused';
    }
  }
}

const createPollState = () => ({ schedule: new PollSchedule(), canWrite: createWriteAccessCheck(), modifiedAt: 0 });

/**
 * The target branch, as its upstream has it. Nobody is there to check what the checkout is on, and the pull request
 * would publish its unpushed commits. Configured `repos` keep their own bases.
 */
async function resolveBase(
  context: CallerContext,
  forge: Forge,
  { project, repos, checkout }: TriggerSettings,
): Promise<string | undefined> {
  if (!checkout || Object.keys(repos).length > 0) return undefined;
  const target = project.target ?? (await forge.getProject()).defaultBranch ?? 'main';
  const options = { env: cleanEnvironment(context.env), timeoutMs: FETCH_TIMEOUT_MS };
  const format = '--format=%(upstream:remotename) %(upstream:remoteref) %(upstream)';
  const { stdout } = await tryGit(checkout, ['for-each-ref', format, `refs/heads/${target}`], options);
  const [remote, remoteRef, upstream] = stdout.trim().split(' ');
  if (!remote || !upstream?.startsWith('refs/remotes/')) return target;
  // If the fetch fails, the run starts from the last fetched commit.
  await tryGit(checkout, [...FETCH_ARGS, '--', remote, `+${remoteRef}:${upstream}`], options).catch(() => {});
  return upstream;
}
