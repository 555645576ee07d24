import type * as z from 'zod';
import type { Policy } from '../engine/policy.ts';
import type { Kind, RunSpec } from '../engine/spec.ts';

/** How a kind of run reads the configuration. */
export interface KindConfig {
  /** Completes "does not apply to", as in "a loop". */
  label: string;
  /** The dotted paths of the shared keys that it ignores. */
  unusedKeys: string[];
  /** Its own section of a configuration file, under the kind's name. */
  section?: {
    createSchema(): z.ZodType;
    /** Whether a repository's file needs trust to set `value` at `keys`, which are relative to the section. */
    isPrivileged(keys: string[], value: string | string[]): boolean;
    /** Why `resume --config` cannot change the section. */
    frozenReason: string;
  };
  /** Its own keys of the policy. */
  getPolicy?(spec: RunSpec): Partial<Policy>;
  /** The kind's file defines all of its roles: the default roles only supply their initial settings. */
  namesAllRoles?: boolean;
  /** The roles that a resumed run may never call again, so that a budget does not require their prices. */
  optionalRoles?: string[];
  /** The default role whose later changes propagate to the user-defined roles. */
  customRoleParent?: 'executor' | 'reviewer';
  /** Any role of a configuration file is one of its roles, because a task may name it. */
  hasTaskRoles?: boolean;
  /** Returns why `resume --config` rejects `file`, or undefined. */
  validateRevisionFile?(spec: RunSpec, file: string): string | undefined;
}

/** A configuration file serves every kind of run, so reading one takes the whole registry. */
export type KindConfigs = Record<Kind, { config: KindConfig }>;

export const listSections = (kinds: KindConfigs) =>
  Object.entries(kinds).flatMap(([name, { config }]) => (config.section ? { name, ...config.section } : []));
