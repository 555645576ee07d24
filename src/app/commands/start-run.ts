import * as z from 'zod';
import type { AgentSpec, Kind } from '../../engine/spec.ts';
import { KINDS } from '../../kinds/index.ts';
import type { Estimate } from '../../lib/estimate.ts';
import { assertFiltersUsable } from '../../platform/git/filters/import.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { runPreflightChecks } from '../../runtime/launch/preflight.ts';
import type { LaunchContext, PreparedRun, RunLauncher } from '../../runtime/launch/prepared-run.ts';
import { validatePrograms } from '../../runtime/launch/programs.ts';
import { findUnpricedAgents, formatUnpricedNote } from '../../runtime/launch/unpriced.ts';
import type { Field } from '../../runtime/reports/views.ts';
import { assertChatReady, pickChatVariables } from '../../store/chat.ts';
import { stripRoleEnv } from '../../store/secrets.ts';
import { type CallerContext, parseInput, type RunUninterrupted } from '../context.ts';
import { estimatePlan } from '../queries/estimate-plan.ts';
import { createEventStream, type EventStream } from '../queries/stream-events.ts';
import { withSources } from '../with-sources.ts';
import { createRun, prepareHome } from './create-run.ts';
import { checkForgeSettings, createForgeLookup } from './forge.ts';

/** The other keys are those of the kind's own `inputSchema`. */
export const StartRunInput = z.looseObject({
  kind: z.enum(Object.keys(KINDS) as Kind[]),
  dryRun: z.boolean().optional(),
});

/** A run that has passed its preflight checks. */
export interface StartSummary {
  run: PreparedRun;
  getBilling(agent: AgentSpec): string;
  notes: Field[];
  /** Set in a dry run. */
  estimate?: Estimate;
}

interface StartHooks extends Pick<LaunchContext, 'confirmTrust'> {
  /** Called just before the run is created or resumed. */
  onStart?(summary: StartSummary): void;
  runUninterrupted?: RunUninterrupted;
}

/** Starts any kind of run and returns its events. A dry run writes nothing, and returns the summary. */
export async function startRun(
  context: CallerContext,
  input: z.input<typeof StartRunInput>,
  { confirmTrust, onStart, runUninterrupted = (work) => work() }: StartHooks = {},
): Promise<EventStream | StartSummary> {
  const { kind, dryRun } = parseInput(StartRunInput, input);
  const { inputSchema, prepareRun } = await KINDS[kind].loadStart();
  return withSources(context, async (sourceContext) => {
    const { home, env, resolvePath } = sourceContext;
    const run = await prepareRun(
      {
        ...sourceContext,
        secretEnv: context.env as Env,
        kinds: KINDS,
        confirmTrust,
        forges: createForgeLookup(context.env),
      },
      parseInput(inputSchema, input),
    );
    const { spec, requiredRoles } = run;
    assertChatReady(spec.config, pickChatVariables(context.env));
    const [getBilling, forgeFields] = await Promise.all([
      runPreflightChecks(spec, env, requiredRoles, resolvePath, (name) => run.stagedClones.get(name)),
      checkForgeSettings(spec, context.env),
    ]);
    const unpricedAgents = await findUnpricedAgents(spec, env, requiredRoles);
    const commands = spec.repos.flatMap(({ setup, verify }) => [...setup, ...verify]);
    const programError = await validatePrograms(commands, env);
    const programFields: Field[] = programError ? [['Missing', programError]] : [];
    const summary = {
      run,
      getBilling,
      notes: [...programFields, ...(run.startFields ?? []), ...formatUnpricedNote(unpricedAgents), ...forgeFields],
    };
    if (dryRun) {
      // A real start detects this while cloning. A URL repository has been cloned already.
      for (const repo of spec.repos) if (!repo.isUrl) await assertFiltersUsable(repo, env);
      return { ...summary, estimate: run.isEstimated ? estimatePlan(home, spec, run.plan) : undefined };
    }
    prepareHome(home);
    onStart?.(summary);
    const launcher: RunLauncher = {
      createRun: () => createRun(context, run, unpricedAgents),
      resumeRun: async (record, revised) => (await import('./resume-run.ts')).resumeWithSpec(context, record, revised),
    };
    return createEventStream(context, await runUninterrupted(() => run.launch?.(launcher) ?? launcher.createRun()));
  });
}

/** The output of `--dry-run --json`. */
export const getDryRunJson = ({ run: { spec, plan, previewJson }, estimate }: StartSummary) => ({
  ...stripRoleEnv(spec),
  branch: spec.repos[0].branch,
  plan: plan ?? null,
  estimate,
  ...previewJson,
});
