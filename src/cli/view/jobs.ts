import { JOB_TAIL_BYTES } from '../../app/queries/get-run-status.ts';
import { formatTaskLabel } from '../../engine/explain.ts';
import { listJobs } from '../../engine/jobs/job.ts';
import { formatJobStatus } from '../../engine/jobs/messages.ts';
import { escapeControlCharacters, toSingleLine, truncateText } from '../../lib/text.ts';
import { readJobOutputTail } from '../../store/job-files.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { Colorizer } from './colors.ts';
import { formatDuration } from './layout.ts';
import { formatOmittedCount } from './totals.ts';

const MAX_JOB_COUNT = 8;
const TAIL_LINE_COUNT = 4;

/** The unfinished jobs, each with the end of its output. */
export function formatActiveJobs({ state, paths }: RunRecord, colorize: Colorizer): string[] {
  const jobs = listJobs(state);
  const formatTail = (text: string, prefix: string) =>
    (text ? text.split('\n').slice(-TAIL_LINE_COUNT) : []).map((line) =>
      colorize('dim', prefix + truncateText(escapeControlCharacters(line), 200)),
    );
  const lines = jobs.slice(0, MAX_JOB_COUNT).flatMap((job) => {
    const { stdout, stderr } = readJobOutputTail(paths, job.id, JOB_TAIL_BYTES);
    const elapsed = job.status.ms ? `(${formatDuration(job.status.ms)} at the last poll)` : '';
    const label = job.task && formatTaskLabel(job.task);
    const header = [label, toSingleLine(formatJobStatus(job, 'en')), elapsed].filter(Boolean).join('  ');
    return [`  ${header}`, ...formatTail(stdout, '    │ '), ...formatTail(stderr, '    ┊ ')];
  });
  return [...lines, ...formatOmittedCount(jobs.length - MAX_JOB_COUNT, 'job', colorize)];
}
