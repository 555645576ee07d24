import { getForgeProjectRepo } from '../../config/forge.ts';
import { FORGE_NAMES, findForge, getForgeName } from '../../engine/forges.ts';
import { PIPELINE_RESOURCE } from '../../engine/jobs/job.ts';
import type { JobRequest } from '../../engine/jobs/schema.ts';
import { listUnapprovedFindings } from '../../engine/reducers/approval.ts';
import { getTask } from '../../engine/selectors.ts';
import type { StepContext } from './context.ts';
import type { InspectedWork } from './inspection/inspect.ts';

const UNPUSHABLE_FINDING_LABELS = {
  ci_definition: 'changed the CI definition',
  removed_filter: 'removed the encryption of a file',
};

/** The value of `wait.pipeline` that selects the task's current commit. */
const TASK_HEAD_REF = 'HEAD';

/** Returns the request for a job that waits for the pipeline of `ref`, or an error message. */
export function createPipelineJobRequest(
  { record: { spec, state }, step }: StepContext,
  ref: string,
  { commit, protectedPaths = [], violation, inspection }: { commit: string } & Partial<InspectedWork>,
): JobRequest | string {
  if (!findForge(spec.config)) return `It waits for a pipeline, but this run has no ${FORGE_NAMES}.`;
  if (!/^[^\s\p{Cc}]{1,255}$/u.test(ref))
    return `\`wait.pipeline\` must be ${TASK_HEAD_REF}, a branch, a tag or a number.`;
  if (ref !== TASK_HEAD_REF) return { resource: PIPELINE_RESOURCE, trees: [] };
  if (getForgeProjectRepo(spec).name !== step.repo)
    return `${step.repo} is not the repository that is on ${getForgeName(spec.config)}.`;
  // Nobody has reviewed this work, and the pipeline runs it with the project's CI variables.
  if (protectedPaths.length > 0)
    return `It changed protected paths, so nothing was pushed: ${protectedPaths.join(', ')}`;
  if (violation) return `Nothing was pushed. ${violation}`;
  const findings = listUnapprovedFindings(getTask(state, step.task), inspection?.findings ?? []);
  for (const [kind, description] of Object.entries(UNPUSHABLE_FINDING_LABELS)) {
    const paths = findings.filter((finding) => finding.kind === kind).map(({ path }) => path);
    if (paths.length > 0)
      return (
        `It ${description}, which is not pushed before it is reviewed: ${paths.join(', ')}. ` +
        'Finish without waiting for a pipeline, or undo that change.'
      );
  }
  return { resource: PIPELINE_RESOURCE, trees: [{ name: step.repo, repo: step.repo, commit }] };
}
