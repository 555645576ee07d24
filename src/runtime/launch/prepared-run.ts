import type * as z from 'zod';
import type { KindConfigs } from '../../config/kind-config.ts';
import type { Plan } from '../../engine/plan.ts';
import type { Role } from '../../engine/roles.ts';
import type { RunSpec } from '../../engine/spec.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { Field } from '../reports/views.ts';
import type { ForgeLookup } from './forge.ts';
import type { SourceCache } from './sources.ts';
import type { TrustContext } from './trust.ts';

export interface LaunchContext extends TrustContext {
  kinds: KindConfigs;
  /** The caller's unfiltered variables, whose secrets are masked. `env` lacks the integrations' tokens. */
  secretEnv: Env;
  sources: SourceCache;
  forges: ForgeLookup;
}

/** Creates or resumes a prepared run. The application layer implements it. */
export interface RunLauncher {
  createRun(): Promise<RunRecord>;
  resumeRun(record: RunRecord, spec: RunSpec): Promise<void>;
}

export interface PreparedRun {
  spec: RunSpec;
  plan?: Plan;
  /** Its tasks come from a plan, given or not yet written, so a dry run estimates them. */
  isEstimated?: boolean;
  /** The roles whose agents must pass the preflight checks. */
  requiredRoles: Role[];
  /** Shown when the run starts, and in a dry run. */
  startFields?: Field[];
  /** The output of a dry run. Defaults to a listing of `plan`. */
  formatPreview?(): (string | Field)[];
  previewJson?: object;
  /** Replaces `launcher.createRun`, to do more around it or to resume a previous run. */
  launch?(launcher: RunLauncher): Promise<RunRecord>;
  /** Paths of existing temporary clones, by repository name. */
  stagedClones: Map<string, string | undefined>;
}

/** How a kind of run is started. `prepareRun` writes nothing to the home. */
export interface RunStarter<Input = unknown> {
  inputSchema: z.ZodType<Input>;
  prepareRun(context: LaunchContext, input: Input): Promise<PreparedRun>;
}
