import * as z from 'zod';
import type { KindFields } from './extensions.ts';
import { FORGE_IDS } from './forges.ts';
import { AgentSpec, Budget, Kind, Limits, Price } from './spec.ts';

const AgentCandidate = z.object({
  name: AgentSpec.shape.agent,
  /** Agents with the same provider share its usage limit. */
  provider: z.string(),
  model: z.string().optional(),
  modelIsDefault: z.boolean().optional(),
});

/** The part of the configuration that decisions depend on. It contains no commands and no secrets. */
export const BasePolicy = z.object({
  kind: Kind.optional(),
  parallel: z.number(),
  parallelChecks: z.number().optional(),
  stack: z.boolean().optional(),
  /** The heartbeat timeout of remote hosts. Unset for a single-host run. */
  hostLostMs: z.number().optional(),
  limits: Limits,
  budget: Budget,
  prices: z.record(z.string(), Price).optional(),
  /** Agents that were known to have no price before any call. */
  unpricedAgents: z.array(z.object({ role: z.string(), model: z.string() })).optional(),
  /** The maximum number of concurrent jobs on each configured resource. */
  capacities: z.record(z.string(), z.number()).optional(),
  approvePlan: z.boolean(),
  allowRedBase: z.boolean(),
  /** The run is synced to a forge, and does not end before the final sync. */
  hasForge: z.boolean().optional(),
  /** Unset in records from when GitLab was the only forge. */
  forge: z.enum(FORGE_IDS).optional(),
  roles: z.record(z.string(), z.array(AgentCandidate)),
  hasDebuggerModel: z.boolean().optional(),
  repos: z.array(
    z.object({ name: z.string(), hasSetup: z.boolean(), hasChecks: z.boolean(), checksDigest: z.string().optional() }),
  ),
});
export type Policy = z.infer<typeof BasePolicy> & KindFields<'policy'>;
