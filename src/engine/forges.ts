import type { ForgeSpec } from './forge.ts';

/** The constants of a forge that the configuration and the record need. `ForgeProvider` adds its behaviour. */
export interface ForgeInfo {
  /** The display name. */
  name: string;
  /** The hosted instance, which a repository's file may name without the user's trust. */
  publicUrl: string;
  tokenVariable: string;
  /** The variable that permits an unencrypted `url`. */
  allowHttpVariable: string;
  /** The configuration key that names the project. */
  projectKey: 'project' | 'repository';
  /** The `url` of a section that names none. */
  defaultUrl?: string;
  /** Variables that only codearmy needs. No process of a run gets them. */
  privateVariables: RegExp;
  /**
   * Token variables that git and package managers read too. Agents never get them, and neither do the checks of a run
   * that reports to this forge.
   */
  sharedVariables?: RegExp;
}

/** Each id is stored: it is the forge's key in the configuration and in `status --json`, and a control's `via`. */
export const FORGES: Record<'gitlab' | 'github', ForgeInfo> = {
  gitlab: {
    name: 'GitLab',
    publicUrl: 'https://gitlab.com',
    tokenVariable: 'GITLAB_TOKEN',
    allowHttpVariable: 'CODEARMY_GITLAB_HTTP',
    projectKey: 'project',
    privateVariables: /^GITLAB_\w*(TOKEN|SECRET)$/,
  },
  github: {
    name: 'GitHub',
    publicUrl: 'https://github.com',
    tokenVariable: 'GH_TOKEN',
    allowHttpVariable: 'CODEARMY_GITHUB_HTTP',
    projectKey: 'repository',
    defaultUrl: 'https://github.com',
    privateVariables: /^GITHUB_WEBHOOK_SECRET$/,
    sharedVariables: /^(GH|GITHUB)_(ENTERPRISE_)?TOKEN$/,
  },
};

export type ForgeId = keyof typeof FORGES;
export type ForgeSpecs = Partial<Record<ForgeId, ForgeSpec>>;
export type ForgeConfig = ForgeSpec & { id: ForgeId };

export const FORGE_IDS = Object.keys(FORGES) as [ForgeId, ...ForgeId[]];

/** For text that applies to any forge. */
export const FORGE_NAMES = FORGE_IDS.map((id) => FORGES[id].name).join('/');

export const isForgeId = (key: unknown): key is ForgeId => FORGE_IDS.some((id) => id === key);

export const mapForges = <T>(createValue: (id: ForgeId) => T) =>
  Object.fromEntries(FORGE_IDS.map((id) => [id, createValue(id)])) as Record<ForgeId, T>;

/** The forge that a run reports to. A configuration has at most one. */
export const findForge = (config: ForgeSpecs): ForgeConfig | undefined =>
  FORGE_IDS.flatMap((id) => (config[id] ? { id, ...config[id] } : []))[0];

/** `config` with `forge` as its only forge. */
export const applyForgeConfig = <T extends ForgeSpecs>(config: T, { id, ...spec }: ForgeConfig): T => ({
  ...config,
  ...mapForges((candidate) => (candidate === id ? spec : undefined)),
});

export function getForgeName(config: ForgeSpecs): string {
  const forge = findForge(config);
  return forge ? FORGES[forge.id].name : FORGE_NAMES;
}
