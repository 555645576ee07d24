import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckResult } from '../../engine/step-report.ts';
import { listDirectory } from '../../platform/fs/files.ts';
import { prepareWorktree } from '../../platform/git/workspace.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import { killUntaggedOrphans } from '../../platform/process/orphans.ts';
import { type StepContext, StepInterruption } from './context.ts';
import { applyDetectedSetup } from './detected-setup.ts';
import { haveRequiredPassed, isProbedCommand, saveProbedSetup } from './optional-commands.ts';
import { haveAllPassed, runCommands } from './shell.ts';

interface WorkspaceOptions {
  commit: string;
  setup: boolean;
  /** Keeps the agent's ignored files, for a resumed session. */
  keepAgentFiles?: boolean;
  forChecks?: boolean;
  isClean?: boolean;
}

/**
 * Checks out `options.commit` in the step's worktree, and each other repository's tip in its own. Returns the results
 * of a failed setup. Must not be called again once a process has started in the worktree.
 */
export async function prepareWorkspace(
  context: StepContext,
  name: string,
  options: WorkspaceOptions,
): Promise<CheckResult[]> {
  const { step } = context;
  if (context.isStopped) throw new StepInterruption({ result: 'stopped' });
  await discardPreviousSetup(context, `${name}-setup`);
  await killOrphanedProcesses(context);

  const cleanMarker = getCleanMarkerPath(context, name);
  rmSync(cleanMarker, { force: true });

  let failedSetupResults: CheckResult[] = [];
  let areAllClean = true;
  for (const [index, [repo, tip]] of Object.entries(step.tips).entries()) {
    const isStepRepo = repo === step.repo;
    const commit = isStepRepo ? options.commit : tip;
    const clone = await applyDetectedSetup(context.getClone(repo), commit);
    const runSetup = async () => {
      const results = await runCommands(
        context,
        `${name}-setup${index}`,
        clone.repo.setup.map((text) => ({ text, continueOnFailure: isProbedCommand(context, text) })),
        repo,
      );
      if (isStepRepo) await saveProbedSetup(context, results);
      if (isStepRepo && !haveRequiredPassed(context, results)) failedSetupResults = results;
      return haveAllPassed(results);
    };
    const isClean = await prepareWorktree(clone, context.getWorktree(repo), commit, {
      keepAgentFiles: isStepRepo && options.keepAgentFiles,
      forChecks: options.forChecks,
      isClean: options.isClean,
      setup: options.setup && clone.repo.setup.length > 0 ? runSetup : undefined,
    });
    areAllClean &&= isClean;
  }
  if (areAllClean && options.forChecks) {
    mkdirSync(context.dir, { recursive: true });
    writeFileSync(cleanMarker, '');
  }
  return failedSetupResults;
}

/** Whether the worktrees that `prepareWorkspace` prepared for the checks `name` held nothing from an earlier step. */
export const wasWorkspaceClean = (context: StepContext, name: string): boolean =>
  existsSync(getCleanMarkerPath(context, name));

const getCleanMarkerPath = ({ dir }: StepContext, name: string): string => join(dir, `${name}.clean`);

/** Kills a setup that a previous worker started instead of adopting it, since the worktree is about to be reset. */
async function discardPreviousSetup({ dir, tag }: StepContext, prefix: string): Promise<void> {
  const previousNames = listDirectory(dir).filter((name) => name.startsWith(prefix));
  if (previousNames.length > 0) await killTaggedProcesses(tag);
  for (const name of previousNames) rmSync(join(dir, name), { recursive: true });
}

/** Only the Linux sandbox kills processes that leave their group. Elsewhere one could modify this step's worktree. */
async function killOrphanedProcesses({ record, step }: StepContext): Promise<void> {
  const lastAgentStep = record.history.findLastAgentStep(step);
  if (!lastAgentStep || (record.spec.config.sandbox && process.platform === 'linux')) return;
  await killTaggedProcesses(getProcessTag(record.paths, lastAgentStep.step.key), lastAgentStep.endedAt);
  await killUntaggedOrphans(join(record.paths.worktrees, String(step.slot ?? 0)));
}
