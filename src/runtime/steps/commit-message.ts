// Chooses the message with which a task lands, and has the repository's `commit-msg` hook or commitlint check it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatCommitMessage, type MessageRequest, splitCommitMessage } from '../../engine/commit-message.ts';
import type { WorkReply } from '../../engine/replies.ts';
import { getTask } from '../../engine/selectors.ts';
import type { StepReport } from '../../engine/step-report.ts';
import type { Task } from '../../engine/task.ts';
import { listNewWarnings } from '../../engine/warnings.ts';
import { truncateMiddle } from '../../lib/excerpt.ts';
import { rewordCommit } from '../../platform/git/commit-object.ts';
import { getCommitRules } from '../../platform/git/commit-style.ts';
import { runGit, splitNulSeparated } from '../../platform/git/git.ts';
import { updateRefs } from '../../platform/git/refs.ts';
import { signUnattended } from '../../platform/git/signing.ts';
import { quoteShellArgument } from '../../platform/process/quote.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { findLastWorkReport } from '../prompts/task.ts';
import { type StepContext, StepInterruption } from './context.ts';
import { createFailureReport } from './reply.ts';
import { runCommands } from './shell.ts';

const MESSAGE_MARKER = '--- accepted commit message ---';

/**
 * Takes the message file and the hook of the user's checkout. The hook may edit the message. It is printed rather than
 * read from the file, which a sandboxed process could replace with a link to a secret.
 */
const HOOK_SCRIPT = `
file=$(git rev-parse --git-path COMMIT_EDITMSG) && cat "$1" >"$file" || exit 127
hook=$2
[ -x "$hook" ] || hook=$(git rev-parse --git-path hooks/commit-msg)
if [ -x "$hook" ]; then "$hook" "$file"
elif [ -x node_modules/.bin/commitlint ]; then node_modules/.bin/commitlint <"$file"
fi || exit
printf '\\n%s\\n' '${MESSAGE_MARKER}'; cat "$file"`;

/** The output of a hook that cannot run here, which no other message would change. */
const BROKEN_HOOK_OUTPUT =
  /command not found|: not found|no such file|cannot find (module|package)|missing packages|no module named|read-only file system|permission denied|please add rules/i;

/** The output of a hook that requires `git commit --signoff`. An agent's own trailer would be escaped. */
const SIGN_OFF_OUTPUT = /\bsign(ed)?[ -]?off\b/i;

const REJECTION_PREFIX = "The repository's commit-msg hook rejected the message:";
const UNUSABLE_HOOK_WARNING = "The commit-msg hook rejects the repository's own messages too, so it was ignored.";

type MessageResult = { commitMessage: string; warning?: string } | { errorMessage: string };

/** The inputs of `task`'s message, with secrets masked before lines are wrapped. */
export async function createMessageRequest(
  context: StepContext,
  task: Task,
  work?: WorkReply,
): Promise<MessageRequest> {
  const { record, secrets } = context;
  // A later attempt, such as one that resolves a conflict, may propose nothing.
  const earlierProposals = record.history
    .getTaskSteps(task.id)
    .flatMap(({ step, outcome }) => (step.agent && outcome?.result === 'done' ? step.key : []));
  const findEarlierProposal = () =>
    earlierProposals.map((key) => record.readReport(key)?.work?.commit_message).findLast(Boolean);
  return {
    run: record.spec.id,
    task: { ...task, title: secrets.redact(task.reverts ? formatRevertSubject(record, task.reverts) : task.title) },
    proposal: secrets.redact(work?.commit_message ?? findEarlierProposal() ?? ''),
    summary: secrets.redact(work?.summary ?? ''),
    style: (await getCommitRules(context.getClone())).style,
    template: record.spec.config.commit?.template,
  };
}

/** Git's own form, which quotes the subject of the reverted commit. */
function formatRevertSubject(record: RunRecord, revertedId: string): string {
  const reverted = getTask(record.state, revertedId);
  return `Revert "${splitCommitMessage(findLastWorkReport(record, reverted)?.commitMessage ?? reverted.title).subject}"`;
}

/** Returns the `report` of a finished attempt with its commit message, or a failure if the repository rejects that. */
export async function addCommitMessage(
  context: StepContext,
  task: Task,
  report: StepReport,
  { base, commit }: { base: string; commit: string },
): Promise<StepReport> {
  const { outcomeFields, record, secrets, step } = context;
  const result = await resolveCommitMessage(context, task, report.work);
  if ('errorMessage' in result) return createFailureReport(result.errorMessage, report);
  if (result.warning)
    outcomeFields.warnings = listNewWarnings(record.state, [...(outcomeFields.warnings ?? []), result.warning]);
  const commitMessage = secrets.redact(result.commitMessage);
  if (task.landsAsIs) {
    const clone = context.getClone();
    const reworded = await rewordCommit(clone, commit, commitMessage);
    const signed = (await signUnattended(clone, reworded, [base]))(reworded);
    outcomeFields.commit = signed;
    await updateRefs(clone, { [`refs/codearmy/steps/${step.key}`]: signed, [`refs/codearmy/work/${task.id}`]: signed });
  }
  return { ...report, commitMessage };
}

/** Returns the first candidate that the repository accepts, or else why it rejects the agent's proposal. */
async function resolveCommitMessage(context: StepContext, task: Task, work?: WorkReply): Promise<MessageResult> {
  const request = await createMessageRequest(context, task, work);
  const { hook, isLintConfigured } = await getCommitRules(context.getClone());
  const preferredMessage = formatCommitMessage(request);
  if (task.kind === 'base' || (!hook && !isLintConfigured)) return { commitMessage: preferredMessage };

  // Each fallback costs a run of the hook, where a rejection would cost an agent call.
  const proposedBody = splitCommitMessage(request.proposal ?? '').body;
  const fromTitle = { ...request, proposal: undefined, summary: proposedBody || request.summary };
  const conventional = { ...fromTitle, style: { examples: [], isConventional: true, isLowerCase: true } };
  const candidates = [request, fromTitle, conventional, { ...conventional, summary: '' }].map(formatCommitMessage);
  const rejections: string[] = [];
  const { author } = context.getClone().repo;
  const signOff = `Signed-off-by: ${author.name} <${author.email}>\n`;
  for (const [index, candidate] of [...new Set(candidates)].entries()) {
    const result = await runHook(context, `commit-msg${index}`, candidate, hook);
    const needsSignOff = result.exit !== 0 && SIGN_OFF_OUTPUT.test(omitQuotedMessage(result.output, candidate));
    const message = needsSignOff ? candidate + signOff : candidate;
    const { exit, output } = needsSignOff ? await runHook(context, `sign-off${index}`, message, hook) : result;
    if (exit === 0) return { commitMessage: `${output.split(MESSAGE_MARKER)[1]?.trim() || message.trim()}\n` };
    const excerpt = truncateMiddle(output.trim(), 2000);
    if (isHookBroken(exit, output, message))
      return { commitMessage: message, warning: `The commit-msg hook could not check the message: ${excerpt}` };
    rejections.push(excerpt);
  }
  if (await isHookUnusable(context, task, rejections, hook))
    return { commitMessage: preferredMessage, warning: UNUSABLE_HOOK_WARNING };
  const remedy = 'The edits are kept. Reply `done` with a `commit_message` that it accepts.';
  return {
    errorMessage: `${REJECTION_PREFIX}\n${preferredMessage}\n${rejections[0]}\n${remedy}`,
  };
}

/**
 * Whether the hook rejects the base's recent messages too, as one does that depends on a terminal or a branch name. It
 * may also enforce a new rule, so an agent first gets one attempt to act on its output.
 */
async function isHookUnusable(context: StepContext, task: Task, rejections: string[], hook?: string): Promise<boolean> {
  const { state, history } = context.record;
  if (state.agentWarnings?.some(({ text }) => text === UNUSABLE_HOOK_WARNING)) return true;
  const wasRejected = history.getTaskSteps(task.id).some(({ outcome }) => outcome?.note?.startsWith(REJECTION_PREFIX));
  if (!wasRejected && rejections.some(Boolean)) return false;
  const clone = context.getClone();
  const args = ['log', '--no-merges', '--no-show-signature', '-z', '-3', '--format=%B', clone.repo.baseCommit, '--'];
  for (const [index, message] of splitNulSeparated(await runGit(clone.dir, args, clone)).entries())
    if ((await runHook(context, `base-message${index}`, message, hook)).exit === 0) return false;
  return true;
}

/** A hook may quote `message`, whose own words must not count as the hook's. */
const omitQuotedMessage = (output: string, message: string): string =>
  message.split('\n').reduce((text, line) => text.replace(line, ''), output);

function isHookBroken(exit: number | null, output: string, message: string): boolean {
  return exit === null || exit === 126 || exit === 127 || BROKEN_HOOK_OUTPUT.test(omitQuotedMessage(output, message));
}

async function runHook(context: StepContext, name: string, message: string, hook = '') {
  const file = join(context.dir, `${name}.txt`);
  mkdirSync(context.dir, { recursive: true });
  writeFileSync(file, message);
  const text = `set -- ${quoteShellArgument(file)} ${quoteShellArgument(hook)}${HOOK_SCRIPT}`;
  try {
    const [result] = await runCommands(context, name, [{ text }]);
    return { exit: result?.exit ?? null, output: result?.output ?? '' };
  } catch (error) {
    // An interruption would discard the agent's reply, which is paid for.
    if (error instanceof StepInterruption) return { exit: null, output: 'it was interrupted' };
    throw error;
  }
}
