import * as z from 'zod';
import type { RepoFiles } from '../../repo-files.ts';
import { type CiJob, type CiStep, createUnreadJob, DELIVERY_NAME, mappingSchema, readMapping } from './definition.ts';

const optionalTextSchema = z.coerce.string().optional();
const RunOptions = z.object({ 'working-directory': optionalTextSchema, shell: optionalTextSchema });
const Scope = z.looseObject({ defaults: z.object({ run: RunOptions.nullish() }).nullish() });
const Step = RunOptions.extend({ name: optionalTextSchema, run: optionalTextSchema, uses: optionalTextSchema }).loose();
const Job = Scope.extend({ uses: optionalTextSchema, steps: z.array(Step).nullish() });
const Workflow = Scope.extend({ jobs: z.record(z.string(), Job) });
type Job = z.infer<typeof Job>;

const WORKFLOW_PATH = /^\.github\/workflows\/[^/]+\.ya?ml$/;
const CHECKING_ACTION = /lint|check(?!out)|test|ruff|black|clippy|fmt|format|pre-commit|typos|spell|analy[sz]e/i;
const SECRET_REFERENCE = /\bsecrets\s*[.[]|\bgithub\.token\b|toJSON\(secrets\)/i;
const RELEASE_CONDITION = /refs\/tags|== *'(tag|release|schedule|workflow_dispatch)'|^false$/;

/** The jobs of GitHub Actions. A workflow that no pull request or branch push starts is only named. */
export async function readGithubJobs(files: RepoFiles): Promise<CiJob[]> {
  const paths = files.paths.filter((path) => WORKFLOW_PATH.test(path));
  const mappings = await Promise.all(paths.map((path) => readMapping(files, path)));
  const workflows = new Map(paths.map((path, index) => [path, Workflow.safeParse(mappings[index]).data]));
  const visitedPaths = new Set<string>();

  function listJobs(path: string, callerReason?: CiStep['omissionReason']): CiJob[] {
    const workflow = workflows.get(path);
    if (!workflow) return [createUnreadJob(workflows.has(path) ? `${path} (invalid)` : path)];
    if (visitedPaths.has(path)) return [];
    visitedPaths.add(path);
    return Object.entries(workflow.jobs).flatMap(([id, job]) => {
      const jobReason = callerReason ?? findJobReason(id, job, workflow.env);
      if (job.uses) return listJobs(job.uses.replace(/^\.\//, ''), jobReason);
      const steps = (job.steps ?? []).flatMap((step): CiStep[] => {
        const action = step.uses?.replace(/@.*/, '') ?? '';
        if (step.run === undefined) return CHECKING_ACTION.test(action) ? createUnreadJob(action) : [];
        const options = { ...workflow.defaults?.run, ...job.defaults?.run, ...step };
        const shellReason = /^(ba)?sh\b/.test(options.shell ?? 'sh') ? undefined : 'environment';
        const omissionReason = jobReason ?? findCommonReason(step, [step.env, step.run]) ?? shellReason;
        return [{ name: step.name, script: step.run, directory: options['working-directory'] ?? '.', omissionReason }];
      });
      return [steps];
    });
  }

  const jobs = paths
    .filter((path) => !workflows.get(path) || isTriggeredByChange(workflows.get(path)?.on))
    .flatMap((path) => listJobs(path));
  const otherPaths = paths.filter((path) => workflows.get(path) && !visitedPaths.has(path));
  return [...jobs, ...otherPaths.map((path) => createUnreadJob(path, 'not_gating'))];
}

function isTriggeredByChange(triggers: unknown): boolean {
  const filters = mappingSchema.safeParse(triggers).data;
  const events = filters ? Object.keys(filters) : [triggers].flat();
  const pushFilter = mappingSchema.safeParse(filters?.push).data ?? {};
  const isTagPush = 'tags' in pushFilter && !('branches' in pushFilter || 'branches-ignore' in pushFilter);
  return events.some(
    (event) => event === 'pull_request' || event === 'merge_group' || (event === 'push' && !isTagPush),
  );
}

function findJobReason(id: string, job: Job, workflowEnv: unknown): CiStep['omissionReason'] {
  if (job.environment || DELIVERY_NAME.test(id)) return 'publishes';
  const runsOnWindows = /^windows/.test(String(job['runs-on']));
  return findCommonReason(job, [workflowEnv, job.env]) ?? (job.services || runsOnWindows ? 'environment' : undefined);
}

/** For a job or a step, whose commands can read `inputs`. */
function findCommonReason(item: Record<string, unknown>, inputs: unknown[]): CiStep['omissionReason'] {
  if (SECRET_REFERENCE.test(JSON.stringify(inputs))) return 'secret';
  const condition = String(item.if ?? '');
  const isReleaseOnly = RELEASE_CONDITION.test(condition) && !/\|\||!/.test(condition);
  return isReleaseOnly || String(item['continue-on-error']) === 'true' ? 'not_gating' : undefined;
}
