import { cleanEnvironment } from '../../agents/environment.ts';
import { loadSettings, type Settings } from '../../config/config.ts';
import { type ForgeConfig, findForge } from '../../engine/forges.ts';
import type { Budget } from '../../engine/spec.ts';
import { openForge } from '../../integrations/forge/open.ts';
import { findCallerToken } from '../../integrations/forge/token.ts';
import { KINDS } from '../../kinds/index.ts';
import { getErrorMessage, InputError } from '../../lib/errors.ts';
import { tryGit } from '../../platform/git/git.ts';
import { listRemoteUrls } from '../../platform/git/remote.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { openFirstRepository } from '../../runtime/launch/repos.ts';
import { loadTrustedSettings } from '../../runtime/launch/trust.ts';
import { pickChatVariables } from '../../store/chat.ts';
import { deleteTrigger, getTriggerKey, listTriggerKeys, readTrigger, saveTrigger } from '../../store/forge/triggers.ts';
import type { CallerContext } from '../context.ts';
import { withSources } from '../with-sources.ts';

/** Covers a label that was added just before `up`, and a forge whose clock is behind. */
const LABEL_GRACE_MS = 3_600_000;

type TriggerContext = Pick<CallerContext, 'home' | 'env' | 'cwd'>;

export interface TriggerSettings extends Pick<Settings, 'config' | 'repos'> {
  project: ForgeConfig;
  label: string;
  /** The root of the repository that contains the working directory, if one does. */
  checkout?: string;
}

export const hasBudget = ({ usd, tokens, ms }: Budget): boolean => (usd ?? tokens ?? ms) !== undefined;

/** The settings of `caller.cwd` if they have a `trigger_label`. Throws if they are invalid, or have it untrusted. */
export const loadTriggerSettings = (caller: TriggerContext): Promise<TriggerSettings | undefined> =>
  withSources(caller, async (context) => {
    const { firstSource, repoConfigFile } = await openFirstRepository(context, undefined, undefined);
    const inputs = { kinds: KINDS, projectFile: repoConfigFile, flags: {}, objective: '' };
    const project = findForge(loadSettings({ ...inputs, homeFile: caller.home.config }).config);
    if (!project?.triggerLabel) return undefined;
    const { config, repos } = await loadTrustedSettings(context, inputs);
    return { config, repos, project, label: project.triggerLabel, checkout: firstSource?.source };
  });

export const openTriggerForge = async (project: ForgeConfig, env: NodeJS.ProcessEnv) =>
  openForge(project, await findCallerToken(project, env), pickChatVariables(env));

/**
 * Has the service watch the `trigger_label` of the working directory's settings, and forgets the triggers whose
 * settings no longer have one. Returns a sentence for the user, if there is anything to report. Never throws for a
 * configuration error, which must not fail `up`.
 */
export async function registerTrigger(context: TriggerContext): Promise<string | undefined> {
  const { home, env } = context;
  for (const key of listTriggerKeys(home)) {
    const trigger = readTrigger(home, key);
    const settings = trigger && (await loadTriggerSettings({ home, env, cwd: trigger.directory }).catch(() => null));
    if (settings !== null && (!settings || getTriggerKey(settings.project) !== key)) deleteTrigger(home, key);
  }
  try {
    const settings = await loadTriggerSettings(context);
    if (!settings) return undefined;
    const { project, label, config, checkout } = settings;
    if (!hasBudget(config.budget)) throw new InputError('It requires a budget, such as "budget: {usd: 10}".');
    await assertProjectCheckout(settings, env);
    const key = getTriggerKey(project);
    const previous = readTrigger(home, key);
    const since = previous?.label === label ? previous.since : Date.now() - LABEL_GRACE_MS;
    await saveTrigger(home, key, { directory: checkout ?? context.cwd, env: env as Env, label, since });
    return `The label ${label} on an issue of ${project.project} starts a run, with this shell's environment.`;
  } catch (error) {
    return `No trigger_label was registered for this directory. ${getErrorMessage(error)}`;
  }
}

/** A label in the home's file applies in every directory, but only the project's own checkout can serve its issues. */
async function assertProjectCheckout({ project, repos, checkout }: TriggerSettings, callerEnv: NodeJS.ProcessEnv) {
  const forge = await openTriggerForge(project, callerEnv);
  const { path, defaultBranch = 'main' } = await forge.getProject();
  if (Object.keys(repos).length > 0) return;
  const env = cleanEnvironment(callerEnv);
  if (checkout) {
    const isProjectUrl = (url: string) =>
      url
        .toLowerCase()
        .replace(/(\.git)?\/*$/, '')
        .endsWith(path.toLowerCase());
    if ((await listRemoteUrls(checkout, env)).some(isProjectUrl)) return;
    const head = await forge.findBranchHead(project.target ?? defaultBranch);
    if (head && (await tryGit(checkout, ['cat-file', '-e', head], { env })).code === 0) return;
  }
  throw new InputError(`Run \`codearmy up\` in a checkout of ${path}, or name one in "repos".`);
}
