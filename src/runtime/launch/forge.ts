import type { Layer } from '../../config/config-file.ts';
import { getConfiguredUrls, parseIssueOption } from '../../config/forge.ts';
import { applyForgeConfig, FORGE_NAMES, type ForgeConfig, type ForgeId, findForge } from '../../engine/forges.ts';
import type { Config, RepoSpec } from '../../engine/spec.ts';
import { InputError } from '../../lib/errors.ts';

type Repository = Pick<RepoSpec, 'name' | 'source' | 'isUrl' | 'baseRef'>;

/** The forge operations that a start needs. The application layer implements them, with the caller's token. */
export interface ForgeLookup {
  /** The project that is the remote of `repo`. Throws if it is on no known forge. */
  detectForge(repo: Repository, configuredUrls: Partial<Record<ForgeId, string>>): Promise<ForgeConfig>;
  readIssue(forge: ForgeConfig, number: number): Promise<{ title: string; description: string }>;
}

export interface ForgeOptions {
  issue?: string;
  pr?: boolean;
  /** Without a forge or `pr`, the issue is only read. */
  isIssueObjective?: boolean;
  /** The run reports on an issue even if only a merge request was asked for. */
  requiresIssue?: boolean;
}

interface ResolvedInputs {
  settings: { config: Config; layers: Layer[] };
  repos: Repository[];
}

/** The forge of the first repository's remote. */
export async function detectRunForge(lookup: ForgeLookup, { settings, repos }: ResolvedInputs): Promise<ForgeConfig> {
  const [first] = repos as [Repository];
  const forge = await lookup.detectForge(first, getConfiguredUrls(settings.layers));
  return repos.length > 1 ? { ...forge, repo: first.name } : forge;
}

/** Applies `--pr` and `--issue`. Without them, a continued run keeps what they set in `previous`. */
export async function applyForgeOptions(
  lookup: ForgeLookup,
  inputs: ResolvedInputs,
  { issue, pr, isIssueObjective, requiresIssue }: ForgeOptions,
  previous: Config | undefined,
): Promise<Config> {
  const { config } = inputs.settings;
  const previousForge = previous && findForge(previous);
  let forge = findForge(config) ?? (previousForge?.isRequested ? previousForge : undefined);
  if (!forge && pr) forge = { ...(await detectRunForge(lookup, inputs)), skipsIssue: !requiresIssue || undefined };
  if (!forge) {
    if (issue === undefined || isIssueObjective) return config;
    throw new InputError(`To report on an issue, add --pr, or name a ${FORGE_NAMES} project in the configuration.`);
  }
  const inherited = forge.url === previousForge?.url && forge.project === previousForge.project ? previousForge : forge;
  return applyForgeConfig(config, {
    ...forge,
    issue: issue === undefined ? (forge.issue ?? inherited.issue) : parseIssueOption(issue),
    isRequested: pr || inherited.isRequested,
  });
}

/** The title and text of the issue that `--issue` names. */
export async function readIssueObjective(lookup: ForgeLookup, inputs: ResolvedInputs, issue: string): Promise<string> {
  const number = parseIssueOption(issue);
  const forge = findForge(inputs.settings.config) ?? (await detectRunForge(lookup, inputs));
  return formatIssueObjective(await lookup.readIssue(forge, number));
}

export function formatIssueObjective({ title, description }: { title: string; description: string }): string {
  // Comments and Unicode tag characters are invisible on the forge, so the user has not seen what they would say.
  const visibleText = description.replace(/(^ {0,3}(`{3,}|~{3,}).*?^ {0,3}\2|`[^`\n]+`)|<!--.*?(?:-->|(?!.))/gms, '$1');
  return `${title}\n\n${visibleText.replaceAll('\r\n', '\n')}`.replace(/[\u{E0000}-\u{E007F}]/gu, '').trim();
}
