import * as z from 'zod';
import { mergeSection } from '../../../config/config.ts';
import { assertNoUnusedRoles } from '../../../config/kind-file.ts';
import type { RoleInheritance } from '../../../config/roles.ts';
import { findForge } from '../../../engine/forges.ts';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { toSingleLine } from '../../../lib/text.ts';
import { listFilesAt, readFileAt } from '../../../platform/git/source.ts';
import type { LaunchContext, PreparedRun } from '../../../runtime/launch/prepared-run.ts';
import { resolveRepos } from '../../../runtime/launch/repos.ts';
import { buildRunSpec, StartInput } from '../../../runtime/launch/run-spec.ts';
import { listEntryPoints, listReachableScripts } from '../../../runtime/steps/inspection/check-scripts.ts';
import { INDEX_FILE, PITFALLS_FILE, readExperimentLog } from '../config/experiment-log.ts';
import { readTrialsFile } from '../config/file.ts';
import type { TrialsSettings } from '../config/settings.ts';
import { createTrialsSpec } from '../config/spec.ts';
import { findRepeatedPitfall } from '../model/pitfalls.ts';
import { TRIALS_MESSAGES } from '../reports/messages.ts';
import { resolveProtectedPaths } from './protected-paths.ts';
import { NO_FORGE_ERROR, resolveTrialsRepository } from './repository.ts';

export const inputSchema = StartInput.extend({
  file: z.string(),
  repo: z.string().optional(),
  local: z.boolean().optional(),
  parallel: z.number().optional(),
  sandbox: z.boolean().optional(),
});
type TrialsOptions = z.infer<typeof inputSchema>;

/** `reviewer` is included because it also reviews a merge of the base. */
const BASE_ROLE_INHERITANCE: RoleInheritance = {
  planner: 'planner',
  executor: 'executor',
  debugger: 'executor',
  reviewer: 'reviewer',
};

export async function prepareRun(context: LaunchContext, input: TrialsOptions): Promise<PreparedRun> {
  const { env, resolvePath } = context;
  const file = readTrialsFile(resolvePath(input.file), context.kinds);
  const { kindFields } = file;
  const { objective, title, base, constraints } = kindFields;
  const { repo, layers } = await resolveTrialsRepository(context, file, input);
  if (input.local && input.pr) throw new InputError('--local and --pr contradict each other. Give one of them.');
  const issue = input.issue ?? (input.local ? undefined : kindFields.issue_iid?.toString());
  const options = { title, base, constraint: constraints, ...input, repo, issue, requiresIssue: true };

  // The panel determines the roles, and may be set in the configuration, so that is loaded first.
  const { settings: configured, repos } = await resolveRepos(context, options, {
    objective,
    layers,
    roleInheritance: BASE_ROLE_INHERITANCE,
  });
  if (repos.length > 1) throw new InputError('Trials run on one repository. Choose it with --repo.');
  if (!findForge(configured.config) && !input.local && !input.pr) throw new InputError(NO_FORGE_ERROR);
  const settings: TrialsSettings = { ...mergeSection(configured.layers, 'trials'), ...kindFields };
  const trials = createTrialsSpec(file, settings, configured.config);
  const roleInheritance = {
    ...Object.fromEntries(trials.policy.panel.map((role) => [role, 'reviewer' as const])),
    ...BASE_ROLE_INHERITANCE,
  };
  assertNoUnusedRoles(file.layer, roleInheritance);

  const parallel = input.parallel ?? settings.max_parallel_trials ?? file.layer.parallel ?? 3;
  const { spec, stagedClones } = await buildRunSpec(
    context,
    { kind: 'trials', objective, roleInheritance, layers },
    { ...options, parallel },
  );
  const [selectedRepo] = spec.repos;
  const clone = { dir: stagedClones.get(selectedRepo.name) ?? selectedRepo.source, repo: selectedRepo, env };
  const files = await listFilesAt(clone, selectedRepo.baseCommit, true);
  const entryPoints = await Promise.all(
    listEntryPoints([trials.measure])
      .filter((path) => files.includes(path))
      .map(async (path) => ({ path, text: await readFileAt(clone, selectedRepo.baseCommit, path) })),
  );
  const protection = resolveProtectedPaths(
    trials.measure,
    settings.protected,
    files,
    listReachableScripts(entryPoints, trials.measure),
  );
  trials.guarded = [...protection.paths, INDEX_FILE, PITFALLS_FILE];
  const protectedPaths = [...new Set([...spec.config.protected, ...trials.guarded])];
  const notes = [...spec.notes, ...protection.notes];
  const { pitfalls } = await readExperimentLog(clone, selectedRepo.baseCommit);

  const buildPreview = () => {
    const lines = kindFields.hypotheses.map((proposal) => {
      const pitfall = findRepeatedPitfall(proposal, pitfalls, trials.policy.goal.primary.name);
      return toSingleLine(
        pitfall ? TRIALS_MESSAGES.en.repeats(proposal.hypothesis, pitfall) : `To try: ${proposal.hypothesis}`,
      );
    });
    return lines.length > 0 ? lines : ['The planner would propose the hypotheses.'];
  };
  const trialsRunSpec: RunSpec = { ...spec, trials, notes, config: { ...spec.config, protected: protectedPaths } };
  const needsPlanner = kindFields.hypotheses.length === 0 || trials.policy.rounds > 1;
  const requiredRoles = [...(needsPlanner ? ['planner'] : []), 'executor', 'debugger', ...trials.policy.panel];
  return { spec: trialsRunSpec, stagedClones, requiredRoles, formatPreview: buildPreview };
}
