import { findForge, getForgeName } from '../../engine/forges.ts';
import { listResourceNames } from '../../engine/jobs/job.ts';
import { formatJobStatus } from '../../engine/jobs/messages.ts';
import { getJobFiles, readJobOutputTail } from '../../store/job-files.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatPromptBullets, formatPromptCodeBlock, paragraphs, prependLabel } from './layout.ts';

const buildPipelineInstruction = (forgeName: string) =>
  `For the project's ${forgeName} CI, reply \`waiting\` with \`wait.pipeline\`: \`HEAD\` has your edits pushed to a temporary branch and tested there, unless they change the CI definition; a branch, a tag or a pipeline's id waits for that one. You are called again with its status, and the logs of its failed jobs.`;

/** Tells an executor how to request a job, and on which resources. */
export function buildJobInstructions({ spec, state }: RunRecord): string {
  const describeResource = (name: string) => {
    const resource = spec.config.resources?.[name];
    return `\`${name}\`: ${resource?.kind === 'slurm' ? ['Slurm', ...resource.sbatchArgs].join(' ') : 'this machine'}`;
  };
  const jobInstructions = prependLabel(
    'For a command that takes more than a few minutes, reply `waiting` with `wait.job`. It runs in a snapshot of your edits that is then deleted, so have it write what you need to `"$CODEARMY_RESULTS"`, which is copied to your results directory. You are called again with how it ended. Never submit a job yourself. Its `resource` is one of:',
    formatPromptBullets(listResourceNames(state.policy).map(describeResource)),
  );
  return paragraphs(jobInstructions, findForge(spec.config) && buildPipelineInstruction(getForgeName(spec.config)));
}

/** Describes the result of the job that the step `key` requested. `isCompact` omits its output. */
export function formatJobHistoryEntry({ paths, history }: RunRecord, key: string, isCompact: boolean): string {
  const { step: { job } = {}, outcome } = history.endedJobs.findLast(({ step }) => step.job?.askedIn === key) ?? {};
  if (!job || !outcome?.job) return 'The job did not finish: a person ended the wait.';
  const files = getJobFiles(paths, job.id);
  const tail = isCompact ? { stdout: '', stderr: '' } : readJobOutputTail(paths, job.id);
  return paragraphs(
    formatJobStatus({ ...job, status: outcome.job }, 'en'),
    outcome.job.state === 'lost' && 'Nobody knows how far it got. Do not take it to have succeeded.',
    job.act === 'cancel' && 'A person ended the wait, or the budget for jobs ran out.',
    isCompact && `Its output is in ${files.stdout}.`,
    prependLabel(`The end of its stdout; the rest is in ${files.stdout}:`, formatPromptCodeBlock(tail.stdout)),
    prependLabel(`The end of its stderr; the rest is in ${files.stderr}:`, formatPromptCodeBlock(tail.stderr)),
  );
}
