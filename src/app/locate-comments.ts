import { isAbsolute, posix, relative } from 'node:path';
import { type Feedback, formatCommentLocation, type LineComment } from '../engine/feedback.ts';
import { getRepo } from '../engine/selectors.ts';
import { InputError } from '../lib/errors.ts';
import { pluralize, truncateText } from '../lib/text.ts';
import { tryGit } from '../platform/git/git.ts';
import { fetchCommit, resolveSourceRef } from '../platform/git/remote.ts';
import { readFileAt } from '../platform/git/source.ts';
import type { Clone } from '../platform/git/types.ts';
import type { Env } from '../platform/process/spawn.ts';
import { getRunClone } from '../store/clone.ts';
import type { RunRecord } from '../store/run-record.ts';

const CONTEXT_LINE_COUNT = 4;
const MAX_EXCERPT_LINE_COUNT = 60;
const MAX_LINE_LENGTH = 300;

type LocatedComments = Pick<Feedback, 'repo' | 'comments'>;

/**
 * Adds its code to each comment, from the first of `repoNames` that has all of it. Throws if none has. The comment of a
 * forge thread may be outdated, so it is kept without its code.
 */
export async function locateComments(
  record: RunRecord,
  repoNames: string[],
  comments: LineComment[],
  env: Env,
): Promise<LocatedComments> {
  const errors: string[] = [];
  for (const repo of repoNames) {
    const clone = getRunClone(record, repo, env);
    const { tip, base } = getRepo(record.state, repo);
    // A person comments on the branch that they see, or on a file that the run deleted.
    const commits = comments.length > 0 ? [await fetchBranchHead(clone), tip, base].flatMap((id) => id ?? []) : [];
    const located: Feedback['comments'] = [];
    for (const [index, input] of comments.entries()) {
      const comment = { ...input, path: normalizePath(clone, input.path), line: input.line ?? input.start_line };
      const { excerpt, errorMessage } = await readExcerpt(clone, commits, comment);
      if (errorMessage && !comment.thread)
        errors.push(`Comment ${index + 1} (${formatCommentLocation(input)}): ${errorMessage}`);
      else located.push({ ...comment, excerpt });
    }
    if (located.length === comments.length) return { repo, comments: located };
  }
  throw new InputError(errors.join('\n'));
}

function normalizePath({ repo }: Clone, path: string): string {
  return isAbsolute(path) ? relative(repo.source, path) : posix.normalize(path.trim().replaceAll('\\', '/'));
}

/** Undefined if the result branch is missing or unreachable. */
async function fetchBranchHead(clone: Clone): Promise<string | undefined> {
  const head = await resolveSourceRef(clone, `refs/heads/${clone.repo.branch}`).catch(() => undefined);
  return head && (await ensureCommit(clone, head)) ? head : undefined;
}

async function ensureCommit(clone: Clone, commit: string): Promise<boolean> {
  if ((await tryGit(clone.dir, ['cat-file', '-e', `${commit}^{commit}`], clone)).code === 0) return true;
  return fetchCommit(clone, commit).then(
    () => true,
    () => false,
  );
}

async function readExcerpt(
  clone: Clone,
  defaultCommits: string[],
  { path, line, start_line: startLine = line, commit }: LineComment,
): Promise<{ excerpt?: string; errorMessage?: string }> {
  const { name, branch } = clone.repo;
  if (commit && !(await ensureCommit(clone, commit))) return { errorMessage: `${name} has no commit ${commit}.` };
  let text: string | undefined;
  for (const candidate of commit ? [commit] : defaultCommits)
    text ??= path.startsWith('../') ? undefined : await readFileAt(clone, candidate, path);
  if (text === undefined)
    return { errorMessage: `${commit ?? branch} has no such file. Give its path from the root of ${name}.` };
  if (line === undefined || startLine === undefined || text.includes('\0')) return {};
  if (startLine > line) return { errorMessage: `start_line ${startLine} is greater than line ${line}.` };
  const lines = text.replace(/\r?\n$/, '').split(/\r?\n/);
  if (line > lines.length) return { errorMessage: `the file has only ${pluralize(lines.length, 'line')}.` };
  const lastLine = Math.min(lines.length, line + CONTEXT_LINE_COUNT);
  const firstLine = Math.max(1, startLine - CONTEXT_LINE_COUNT, lastLine - MAX_EXCERPT_LINE_COUNT + 1);
  const numberedLines = lines.slice(firstLine - 1, lastLine).map((content, index) => {
    const number = firstLine + index;
    const marker = number >= startLine && number <= line ? '>' : ' ';
    return `${marker} ${String(number).padStart(String(lastLine).length)} | ${truncateText(content, MAX_LINE_LENGTH)}`;
  });
  return { excerpt: numberedLines.join('\n') };
}
