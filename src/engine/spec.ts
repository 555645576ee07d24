import * as z from 'zod';
import { AgentSetup } from './agent-setup.ts';
import { FeishuConfig } from './chat.ts';
import type { KindFields, KindSchemas } from './extensions.ts';
import { ForgeSpec } from './forge.ts';
import { mapForges } from './forges.ts';
import { ClusterConfig } from './hosts/host.ts';
import { Resource } from './jobs/schema.ts';

/** The format version of the machine-readable files in a run record. */
export const RECORD_FORMAT = 1;

/** The store checks it against the registered models. */
export const Kind = z.string() as z.ZodType<Kind>;
export type Kind = keyof KindSchemas;

export const AgentSpec = z.object({
  agent: z.enum(['claude', 'codex', 'gemini', 'opencode', 'acp', 'command']),
  model: z.string().optional(),
  /** `model` is a built-in default, not the user's choice, so the CLI's default may replace it. */
  modelIsDefault: z.boolean().optional(),
  effort: z.string().optional(),
  command: z.array(z.string()).optional(),
  args: z.array(z.string()),
  /** May contain credentials, so it is empty in the record and stored with the run's secrets. */
  env: z.record(z.string(), z.string()),
  instructions: z.string().optional(),
  /** Tells the planner which tasks a user-defined role is for. */
  description: z.string().optional(),
  /** Only explicit values: the defaults depend on whether a call may edit. */
  ...AgentSetup.partial().shape,
});
export type AgentSpec = z.infer<typeof AgentSpec>;

export const Limits = z.object({
  failures: z.number(),
  reworks: z.number(),
  planReworks: z.number(),
  rounds: z.number(),
  stepMs: z.number(),
  silenceMs: z.number(),
  checkMs: z.number(),
});

export const Budget = z.object({
  usd: z.number().optional(),
  tokens: z.number().optional(),
  ms: z.number().optional(),
  jobHours: z.number().optional(),
});
export type Budget = z.infer<typeof Budget>;

/** Dollars per million tokens. */
export const Price = z.object({
  input: z.number(),
  cached: z.number(),
  output: z.number(),
  cacheWrite: z.number().optional(),
});
export type Price = z.infer<typeof Price>;

/** The configuration with all layers merged and all defaults applied. */
export const Config = z.object({
  parallel: z.number(),
  /** Defaults to `parallel`. */
  parallelChecks: z.number().optional(),
  /** A task may start on its dependencies' checked but unreviewed work. */
  stack: z.boolean().optional(),
  /** Set for a multi-host run. */
  hosts: ClusterConfig.optional(),
  protected: z.array(z.string()),
  sandbox: z.union([
    z.literal(false),
    z.object({ write: z.array(z.string()), hide: z.array(z.string()), readOnly: z.boolean().optional() }),
  ]),
  language: z.enum(['en', 'zh']),
  /** `sign` is unset for `auto`. */
  commit: z.object({ template: z.string().optional(), sign: z.boolean().optional() }).optional(),
  budget: Budget,
  prices: z.record(z.string(), Price),
  limits: Limits,
  ...mapForges(() => ForgeSpec.optional()),
  pullRequest: z.object({ autoFix: z.boolean().optional(), maxFixRounds: z.number().optional() }).optional(),
  feishu: FeishuConfig.optional(),
  /** A shell command. It may contain a secret webhook URL, so it is masked in the record. */
  notify: z.string().optional(),
  resources: z.record(z.string(), Resource).optional(),
  /** For each role of this kind of run: its agent, then its fallbacks. Empty if the role is disabled. */
  roles: z.record(z.string(), z.array(AgentSpec)),
  /** The user chose the debugger's agent or model, so neither a task's role nor the planner's replaces it. */
  hasDebuggerModel: z.boolean().optional(),
});
export type Config = z.infer<typeof Config>;

/** A command of the CI definition or of a nested project that detection did not make a check. */
export const OmittedCheck = z.object({
  command: z.string(),
  reason: z.enum([
    'not_installed',
    'unknown',
    'environment',
    'secret',
    'writes',
    'publishes',
    'not_gating',
    'variant',
    'unreadable',
    'limit',
  ]),
  /** The program that is not installed. */
  program: z.string().optional(),
});
export type OmittedCheck = z.infer<typeof OmittedCheck>;

export const RepoSpec = z.object({
  name: z.string(),
  /** The root directory of the user's repository, or its URL. */
  source: z.string(),
  isUrl: z.boolean(),
  /** The full name of the base ref, which is fetched and landed on. Null if the run started from a tag or a commit. */
  baseRef: z.string().nullable(),
  baseCommit: z.string(),
  branch: z.string(),
  author: z.object({ name: z.string(), email: z.string() }),
  setup: z.array(z.string()),
  /** `setup` is unset and the base needs none, so it is detected for each commit: a task may add the first dependency. */
  detectsSetup: z.boolean().optional(),
  verify: z.array(z.string()),
  /** Detected commands of `setup` and `verify` that are skipped if they fail on the base. */
  optional: z.array(z.string()).optional(),
  omitted: z.array(OmittedCheck).optional(),
  /** The optional checks of detected projects, including omitted ones. Each covers the files in its `directory`. */
  projectChecks: z.array(z.object({ command: z.string(), directory: z.string() })).optional(),
  copy: z.array(z.string()),
});
export type RepoSpec = z.infer<typeof RepoSpec>;

/** The definition of a run, frozen at its start. */
export const BaseRunSpec = z.object({
  format: z.literal(RECORD_FORMAT),
  id: z.string(),
  kind: Kind,
  title: z.string(),
  objective: z.string(),
  constraints: z.array(z.string()),
  /** The repositories' lasting instructions when the run started. */
  instructions: z.array(z.object({ repo: z.string(), file: z.string(), text: z.string() })).optional(),
  approvePlan: z.boolean(),
  allowRedBase: z.boolean(),
  repos: z.tuple([RepoSpec], RepoSpec),
  config: Config,
  /** Notices shown at the start, such as that one CLI substitutes for the other. */
  notes: z.array(z.string()),
  /** Digests of the settings that its files had at the start, and that `resume --config` would otherwise refuse. */
  startSettingDigests: z.array(z.string()).optional(),
});
export type RunSpec = z.infer<typeof BaseRunSpec> & KindFields<'spec'>;
